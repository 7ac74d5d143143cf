// Keeps the page in step with the node, and shows the view that the address names.

import { currentKey, getJSON, keepKey, offerKey, withdrawKey } from './api.js';
import { labelPause, toast, wireActions } from './actions.js';
import { showBanner, showSilence } from './banner.js';
import { $ } from './dom.js';
import { openErrors, openHosts, openPages } from './lists.js';
import { showRanking, showStatus, showUnheard } from './overview.js';
import { repeat } from './repeat.js';
import { openSearch } from './search.js';
import { openURL } from './url.js';
import { enterVisit, forgetVisit, restorePlace } from './visits.js';

const views = { overview() {}, search: openSearch, pages: openPages, hosts: openHosts, errors: openErrors, url: openURL };
let status = null, heardAt = null, left = false, opened = false, calls = 0, answered = 0, leavingView = new AbortController();

// While slots are out of reach, a part of the answer serves better than none. The notes above it say so.
const reach = () => status.uncounted > 0 || status.state === 'waiting' && status.members.length > 1 ? { partial: true } : {};

function navigate() {
  if (location.hash.startsWith('#key=')) {
    offerKey(location.hash);
    history.replaceState(null, '', '#/overview');
    opened = false;
  }
  leavingView.abort();
  leavingView = new AbortController();
  if (!opened) return refresh();
  const [, named, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const view = Object.hasOwn(views, named) ? named : 'overview', params = Object.fromEntries(new URLSearchParams(query));
  const focused = document.activeElement, visit = enterVisit(), section = $(`#${view}`);
  for (const other of document.querySelectorAll('.view')) other.hidden = other !== section;
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#/${view}` ? 'page' : null;
  if (focused.closest('.view') && !focused.closest('form')) $('main').focus({ preventScroll: true }); // what had the focus is about to go
  views[view]({ section, params, reach, status: () => status, lists: visit.lists, signal: leavingView.signal });
  restorePlace(visit, section);
}

function showLock(locked) {
  $('#locked').hidden = !locked;
  $('#app').hidden = locked;
  $('#wrong-key').hidden = !currentKey();
  if (locked) document.title = 'crawler';
}

async function refresh() {
  const key = currentKey(), call = ++calls;
  if (!key) return showLock(true);
  try {
    const latest = await getJSON('status', { detail: true }, AbortSignal.timeout(5000));
    if (key === currentKey()) keepKey();
    if (status && status.group !== latest.group) return location.reload(); // nothing of the other crawl may stay
    if (call < answered) return; // a later one came first
    answered = call;
    [status, heardAt, left] = [latest, new Date(), false];
    showLock(false);
    showBanner(status);
    labelPause(status);
    if (!opened) {
      opened = true;
      navigate();
    }
    showStatus(status);
  } catch (error) {
    if (key !== currentKey()) return;
    if (error.status === 401 && withdrawKey()) {
      await refresh();
      if ($('#locked').hidden) toast('That link is for another crawl. This is the one that runs here now.', true);
      return;
    }
    showLock(error.status === 401);
    if (error.status === 401) return;
    showSilence(error, status, heardAt, left);
    if (status) showUnheard(status, left ? 'left' : 'unreachable');
  }
}

async function refreshRanking() {
  if (status && !$('#overview').hidden) await getJSON('hosts/top').then(showRanking, () => {}); // refresh reports trouble
}

// awaitDeparture holds a call open that the node answers as it ends. A hidden tab lets go, as a browser has few connections.
async function awaitDeparture() {
  if (!status || left) return;
  const hidden = new AbortController();
  document.addEventListener('visibilitychange', () => hidden.abort(), { signal: hidden.signal });
  await getJSON('departure', {}, hidden.signal).then(answer => { left = answer.left; }, () => {}); // refresh reports trouble
  hidden.abort();
}

$('#locked').addEventListener('submit', event => {
  event.preventDefault();
  offerKey(event.target.elements.key.value);
  opened = false;
  refresh();
});
addEventListener('hashchange', navigate);
wireActions({ status: () => status, refresh, reopen() { forgetVisit(); navigate(); } });
await navigate();
repeat(refresh, 1000);
repeat(refreshRanking, 2000);
repeat(awaitDeparture, 500);
