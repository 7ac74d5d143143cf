// Keeps the page in step with the node, and shows the view that the address names.

import { currentKey, getJSON, setKey } from './api.js';
import { wireActions } from './actions.js';
import { $, failure, html, show } from './dom.js';
import { clock, count } from './format.js';
import { openErrors, openHosts, openPages } from './lists.js';
import { showRanking, showStatus } from './overview.js';
import { openSearch } from './search.js';
import { openURL } from './url.js';

const views = { overview() {}, search: openSearch, pages: openPages, hosts: openHosts, errors: openErrors, url: openURL };
let status = null, heardAt = null, leavingView = new AbortController();

function navigate() {
  if (location.hash.startsWith('#key=')) {
    setKey(location.hash);
    history.replaceState(null, '', '#/overview');
    status = null;
  }
  leavingView.abort();
  leavingView = new AbortController();
  if (!status) return refresh();
  const [, named, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const view = Object.hasOwn(views, named) ? named : 'overview', params = Object.fromEntries(new URLSearchParams(query));
  const focused = document.activeElement;
  for (const section of document.querySelectorAll('.view')) section.hidden = section.id !== view;
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#/${view}` ? 'page' : null;
  if (focused.closest('.view') && !focused.closest('form')) $('main').focus({ preventScroll: true }); // what had the focus is about to go
  scrollTo(0, 0);
  // While slots are out of reach, a part of the answer serves better than none. The notes above it say so.
  const reach = status.unavailable > 0 || status.state === 'waiting' ? { partial: true } : {};
  views[view]({ section: $(`#${view}`), params, reach, signal: leavingView.signal });
}

function showLock(locked) {
  $('#locked').hidden = !locked;
  $('#app').hidden = locked;
  $('#wrong-key').hidden = !currentKey();
}

function showState(state, notes) {
  show($('#state'), state);
  $('#state').dataset.state = state;
  $('#app').classList.toggle('stale', state === 'offline');
  show($('#notes'), notes);
}

async function refresh() {
  if (!currentKey()) return showLock(true);
  try {
    const first = !status;
    status = await getJSON('status', { detail: true }, AbortSignal.timeout(5000));
    heardAt = new Date();
    showLock(false);
    showState(status.state, status.notes.map(note => html('p', { class: 'note' }, note.split('`').map((part, i) => i % 2 ? html('code', null, part) : part))));
    document.title = `${status.state}, ${count(status.pages, 'page')} · crawler`;
    show($('#pause'), status.state === 'paused' ? 'Resume' : 'Pause');
    if (first) navigate();
    showStatus(status);
  } catch (error) {
    showLock(error.status === 401);
    const since = heardAt ? ` What is shown is as of ${clock(heardAt)}.` : '';
    showState('offline', failure({ message: `${error.message}${since} Trying again.` }));
  }
}

async function refreshRanking() {
  if (status && !$('#overview').hidden) await getJSON('hosts/top').then(showRanking, () => {}); // refresh reports trouble
}

// repeat waits for each call to end, and rests while the tab is hidden, so a slow or unwatched node is not asked more.
async function repeat(call, gap) {
  for (;;) {
    if (!document.hidden) await call();
    await new Promise(wake => setTimeout(wake, gap));
  }
}

$('#locked').addEventListener('submit', event => {
  event.preventDefault();
  setKey(event.target.elements.key.value);
  status = null;
  refresh();
});
addEventListener('hashchange', navigate);
wireActions({ status: () => status, refresh, reopen: navigate });
await navigate();
repeat(refresh, 1000);
repeat(refreshRanking, 2000);
