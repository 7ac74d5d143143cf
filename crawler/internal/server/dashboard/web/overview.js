// The first view: progress, members, hosts, errors and views.

import { showChart } from './chart.js';
import { $, empty, html, percent, route, show, table } from './dom.js';
import { byName, clock, count, duration, moment, number, rate, size } from './format.js';
import { colourOf, isAway, showSlots, swatch } from './slots.js';

const shortList = 6;

export function showStatus(status) {
  const members = status.members.toSorted((a, b) => byName(a.name, b.name));
  showProgress(status);
  showChart(status);
  showSlots(status, members);
  showMembers(status, members);
  showCauses(status);
  showViews(status);
}

// showUnheard takes back what the members' rows said, once the node that told it is gone.
export function showUnheard(status, ownState) {
  const members = status.members.map(m => ({ ...m, state: m.name === status.node ? ownState : 'unknown', coordinator: false, reason: '' }));
  showMembers(status, members.sort((a, b) => byName(a.name, b.name)));
  show($('#group-note'), `last heard from ${status.node}`);
}

function showProgress(s) {
  const partial = s.uncounted > 0, least = text => partial ? `≥ ${text}` : text;
  const known = s.pages + s.queued + s.failed, finished = known && 1 - s.queued / known;
  const figure = (title, value, kind, href) =>
    html('div', null, html('dt', { class: kind }, title), html('dd', { id: kind }, href ? html('a', { href }, least(value)) : least(value)));
  const part = (kind, n) => html('span', { class: kind, style: { width: percent(n / known) } });
  const outlook = s.state === 'crawling' && s.queued > 0 && s.rate > 0 ? `; the queue lasts ${duration(Math.ceil(s.queued / s.rate))} at this rate` : '';
  show($('#progress'),
    html('dl', null,
      figure('Stored', number(s.pages), 'stored', '#/pages'), figure('Queued', number(s.queued), 'queued'),
      figure('Failed', number(s.failed), 'failed', '#/errors'), figure('Skipped', number(s.skipped), null, route('errors', { cause: 'all' })),
      figure('Pages a second', rate(s.rate)), figure('Size of one copy', size(s.bytes))),
    !partial && html('div', { class: 'bar', role: 'progressbar', 'aria-label': 'Known URLs visited', 'aria-valuenow': Math.floor(100 * finished) }, part('stored', s.pages), part('failed', s.failed)),
    html('p', null,
      partial ? html('span', { class: 'bad' }, `Partial: these totals lack ${number(s.uncounted)} of ${count(s.owners.length, 'slot')}, which are on nodes that do not answer.`)
        : html('span', null, `${Math.floor(100 * finished)}% of ${count(known, 'known URL')} visited${outlook}`),
      html('span', null, `Scope: ${s.scope}`)));
}

function showMembers(status, members) {
  const answers = m => !isAway(m);
  const reading = (title, cell) => ({ title, kind: 'number', cell: m => answers(m) ? cell(m) : '–' });
  const up = members.filter(answers).length;
  show($('#group-note'), `${up} of ${members.length} up · view ${status.view} · seen from ${status.node}`);
  show($('#members'), table([
    { title: 'Node', kind: 'lead', cell: m => [swatch(m.name), html('b', null, m.name), ' ', html('small', { title: `version ${m.version}` }, m.address)] },
    { title: 'State', kind: 'untitled', cell: m => [html('span', { class: 'pill', 'data-state': m.state }, m.state), ' ', html('small', null, [m.coordinator && 'coordinator', m.reason].filter(Boolean).join(', '))] },
    { title: 'Slots', kind: 'share', cell: m => [
      html('span', { class: 'bar' }, html('span', { style: { width: percent(m.slots / status.owners.length), background: colourOf(m.name) } })),
      `${Math.round(100 * m.slots / status.owners.length)}%`] },
    reading('Pages/s', m => rate(m.rate)),
    reading('CPU', m => `${number(100 * m.cpu)}%`),
    reading('Open', m => number(m.open)),
    reading('Queued', m => number(m.queued)),
    reading('Stored', m => number(m.pages)),
    reading('Disk', m => [size(m.bytes), ' ', html('small', null, `${size(m.disk_free)} free`)]),
    { title: 'Action', kind: 'action', cell: m => m.state === 'up' && up > 1 && html('button', { 'data-leave': m.name, 'aria-label': `Make ${m.name} leave` }, 'Leave') },
  ], members, m => m.name));
}

// bars lists entries of {label, href, value, note, kind}, each over a bar of its size.
function bars(entries, whenNone) {
  const most = Math.max(...entries.map(entry => entry.value));
  return entries.length === 0 ? empty(whenNone) : html('ul', { class: 'ranks' }, entries.map(({ label, href, value, note, kind }) =>
    html('li', { 'data-key': label }, html('a', { href, class: kind, title: label, style: { '--share': percent(value / most) } },
      html('span', null, label), html('small', null, note), html('b', null, number(value))))));
}

export function showRanking(ranking) {
  const old = Date.now() - new Date(ranking.at) > 15000;
  show($('#ranked-at'), old ? `as of ${clock(ranking.at)}` : `of ${number(ranking.hosts)}`);
  show($('#busiest'), bars(ranking.busiest.slice(0, shortList).map(h =>
    ({ label: h.host, href: route('pages', { host: h.host }), value: h.pages + h.queued, note: h.queued > 0 && `${number(h.queued)} queued` })), 'No host has a URL yet.'));
  show($('#failing'), bars(ranking.failing.slice(0, shortList).map(h =>
    ({ label: h.host, href: route(h.failed > 0 ? 'errors' : 'hosts', { host: h.host }), value: h.failed + h.failures, note: h.cause, kind: 'error' })), 'No host is failing.'));
}

function showCauses({ causes = {}, chosen_causes: chosen = [] }) {
  const all = Object.entries(causes).filter(([, n]) => n > 0).sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
  const entry = ([cause, value]) => ({ label: cause, href: route('errors', { cause }), value, kind: 'error' });
  const skips = all.filter(([cause]) => chosen.includes(cause)), errors = all.filter(([cause]) => !chosen.includes(cause));
  show($('#causes'), bars(errors.map(entry), 'No errors.'),
    skips.length > 0 && html('p', { class: 'skips' }, 'Skipped by rule:', skips.map(([cause, n]) => [' ', html('a', { 'data-key': cause, href: route('errors', { cause }) }, `${cause} ${number(n)}`)])));
  show($('#known-causes'), Object.keys(causes).map(value => html('option', { value })));
}

function showViews({ history = [] }) {
  const when = at => at && html('time', { datetime: at }, new Date(at).toDateString() === new Date().toDateString() ? clock(at) : moment(at));
  show($('#views'), history.toReversed().map(change =>
    html('li', { 'data-key': change.view }, html('b', null, change.view), html('span', null, change.events.join(', ')), when(change.at))));
}
