// What a user can do: ask, filter, add seeds, pause, resume, and make a node leave.

import { post } from './api.js';
import { $, html, route, show } from './dom.js';
import { count } from './format.js';
import { wireSearch } from './search.js';

let toastTimer;

export function toast(message, bad) {
  show($('#toast'), html('p', { class: bad && 'bad' }, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show($('#toast')), bad ? 15000 : 5000);
}

function onSubmit(form, act) {
  form.addEventListener('submit', event => {
    event.preventDefault();
    act(Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim() !== '')));
  });
}

// whileBusy shows on a button that its work is under way, and ignores it meanwhile. It keeps the focus, as a disabled one would not.
async function whileBusy(button, label, work) {
  if (button.ariaDisabled) return;
  const before = button.textContent;
  button.ariaDisabled = true;
  show(button, label);
  try {
    await work();
  } finally {
    button.ariaDisabled = null;
    show(button, button.dataset.label ?? before);
  }
}

export function labelPause(status) {
  const button = $('#pause');
  button.dataset.label = status.state === 'paused' ? 'Resume' : 'Pause';
  if (!button.ariaDisabled) show(button, button.dataset.label);
}

async function addSeeds({ seeds = '' }) {
  const dialog = $('#seeds'), field = $('textarea', dialog), outcome = $('.outcome', dialog);
  try {
    const summary = await post('seeds', seeds);
    const added = summary.added ?? 0;
    if (added > 0) toast(`Added ${count(added, 'seed')}.`);
    if (added > 0 && added === summary.entries && summary.bad === 0) {
      field.value = '';
      return dialog.close();
    }
    show(outcome, html('p', null, `Added ${count(added, 'seed')}`, summary.bad > 0 && `, and left out ${count(summary.bad, 'line')}`, '.'),
      (summary.known_urls ?? []).map(url => html('p', null, `${url} is a seed already.`)),
      (summary.refused_urls ?? []).map(seed => html('p', null, `${seed.url} is refused: ${seed.reason}`)),
      (summary.bad_lines ?? []).map(bad => html('p', null, `Line ${bad.line}: ${bad.error}`)));
  } catch (error) {
    show(outcome, error.message);
  }
}

export function wireActions({ status, refresh, reopen }) {
  const go = address => address === location.hash ? reopen() : location.assign(address);
  const order = (call, body, done) => post(call, body).then(() => toast(done), error => toast(error.message, true)).then(refresh);

  wireSearch(go);
  onSubmit($('#why'), params => go(route('url', params)));
  for (const form of document.querySelectorAll('.filters')) onSubmit(form, params => go(route(form.parentNode.id, params)));
  addEventListener('keydown', event => {
    if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.closest('input, textarea, select, dialog')) return;
    event.preventDefault();
    $('#why input').focus();
    $('#why input').select();
  });

  // The first click of a double one may be over before the second, which would then undo or repeat it.
  addEventListener('click', event => {
    if (event.detail < 2 || !event.target.closest('button') || event.target.closest('.results')) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });

  $('#pause').addEventListener('click', ({ target }) => status()?.state === 'paused'
    ? whileBusy(target, 'Resuming…', () => order('resume', '', 'Resumed.'))
    : whileBusy(target, 'Pausing…', () => order('pause', '', 'Paused: no more requests are started.')));

  $('#add').addEventListener('click', () => {
    show($('#seeds .outcome'));
    $('#seeds').showModal();
  });
  onSubmit($('#seeds form'), fields => whileBusy($('#seeds .primary'), 'Adding…', () => addSeeds(fields)));

  let leaver;
  $('#members').addEventListener('click', ({ target }) => {
    if (!(leaver = target.dataset.leave)) return;
    show($('#leave-title'), `Make ${leaver} leave?`);
    $('#leave-self').hidden = leaver !== status().node;
    $('#leave').showModal();
  });
  onSubmit($('#leave form'), () => {
    $('#leave').close();
    toast(`${leaver} is handing over its slots.`);
    order('leave', JSON.stringify({ name: leaver }), `${leaver} has left, and its folder may be deleted.`);
  });

  for (const button of document.querySelectorAll('[data-close]')) button.addEventListener('click', () => button.closest('dialog').close());
}
