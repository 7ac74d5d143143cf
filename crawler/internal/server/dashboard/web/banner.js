// What every view has at its top: the state, and what is wrong.

import { currentKey, inPageWords } from './api.js';
import { $, html, note, show } from './dom.js';
import { clock, count } from './format.js';
import { isAway } from './slots.js';

function showState(state, words, title, notes) {
  show($('#state'), words);
  $('#state').dataset.state = state;
  $('#app').classList.toggle('stale', state === 'offline' || state === 'left');
  document.title = `${title} · crawler`;
  show($('#notes'), notes);
}

export function showBanner(status) {
  const away = status.members.filter(isAway), words = away.length > 0 ? `${status.state}, ${away.length} away` : status.state;
  const lost = text => away.some(member => member.state !== 'stopped' && text.startsWith(`${member.name} `));
  showState(away.length > 0 ? 'degraded' : status.state, words, `${words}, ${status.uncounted > 0 ? '≥ ' : ''}${count(status.pages, 'page')}`,
    status.notes.map(text => note(inPageWords(text), lost(text) ? 'bad' : '')));
}

const hostOf = member => member.address.replace(/:\d+$/, '');
const isLoopback = host => /^(127\.|\[::1\]$|localhost$)/.test(host);

// A dashboard on another machine's loopback cannot be linked to: the link would lead to this one.
function linkTo(member, self) {
  const reachable = member.dashboard && (!isLoopback(new URL(member.dashboard).hostname) || hostOf(member) === hostOf(self));
  return reachable ? html('a', { href: `${member.dashboard}/#key=${currentKey()}` }, member.name)
    : [`${member.name} (run `, html('code', null, 'crawler dashboard'), ` on ${hostOf(member)})`];
}

// showSilence says that the node is out of reach. Last is its last status, or null.
export function showSilence(error, last, heardAt, left) {
  const self = last?.members.find(member => member.name === last.node), state = left ? 'left' : 'offline';
  const others = self ? last.members.filter(member => member !== self && !isAway(member)) : [];
  showState(state, state, left ? `${last.node} has left` : state, html('p', { class: left ? 'note' : 'note bad', role: 'alert' },
    left ? `${last.node} has left the group, and the other nodes have its pages.` : `${error.message} Trying again.`,
    last && ` What is shown is as of ${clock(heardAt)}.`,
    others.length > 0 && [' Go to the dashboard of ', others.map((member, i) => [i > 0 && ' or ', linkTo(member, self)]), '.']));
}
