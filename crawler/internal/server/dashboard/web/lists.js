// The views that list pages, hosts and errors.

import { getJSON, getRows } from './api.js';
import { $, empty, failure, html, route, show, table, urlLink } from './dom.js';
import { byName, clock, count, duration, moment, number, size } from './format.js';

const pageSize = 100;

export const statusCode = code => html('span', { class: 'code', 'data-class': Math.floor(code / 100) }, code);
const figure = (title, field) => ({ title, kind: 'number', cell: row => number(row[field]) });

const pageColumns = [
  { title: 'URL', kind: 'lead', cell: page => urlLink(page.url) },
  { title: 'Status', kind: 'untitled', cell: page => statusCode(page.status) },
  { title: 'Type', kind: 'untitled clipped', cell: page => page.content_type.split(';')[0] },
  { title: 'Size', kind: 'number untitled', cell: page => size(page.size) },
  figure('Depth', 'depth'),
  { title: 'Fetched', kind: 'number untitled', cell: page => moment(page.fetched_at) },
];

const matchColumns = [
  { title: 'URL', kind: 'lead', cell: match => [urlLink(match.url), (match.lines ?? []).slice(0, 2).map(line => html('small', { class: 'under' }, line.text))] },
  figure('Matches', 'count'),
];

const hostColumns = [
  { title: 'Host', kind: 'lead', cell: h => [html('a', { class: 'url', href: route('pages', { host: h.host }) }, h.host),
    h.failures > 0 && html('small', { class: 'under bad' }, `${count(h.failures, 'failure')} in a row: ${h.cause}`, h.next_at && `; next try at ${clock(h.next_at)}`)] },
  figure('Stored', 'pages'), figure('Queued', 'queued'),
  { title: 'Failed', kind: 'number', cell: h => h.failed > 0 ? html('a', { href: route('errors', { host: h.host }) }, number(h.failed)) : '0' },
  figure('Skipped', 'skipped'),
  { title: 'Delay', kind: 'number', cell: h => duration(h.delay) },
  { title: 'Back-off', kind: 'number', cell: h => h.backoff > 0 ? duration(h.backoff) : '–' },
];

const errorColumns = [
  { title: 'URL', kind: 'lead', cell: fate => [urlLink(fate.url), html('small', { class: 'under' },
    fate.referrer && ['linked from ', urlLink(fate.referrer), ' · '], html('a', { href: route('url', { url: fate.url }) }, 'all links to it'))] },
  { title: 'Cause', kind: 'untitled', cell: fate => html('span', { class: 'code' }, fate.cause) },
  { title: 'Reason', kind: 'untitled prose', cell: fate => fate.reason },
];

const linkText = link => link.text ? html('bdi', null, link.text) : link.kind !== 'link' && html('small', null, link.kind);
const linkOutcome = link => link.status && (!link.broken || link.status >= 400) ? statusCode(link.status) : html('span', { class: 'code' }, link.cause || link.state);
const linkTarget = link => [urlLink(link.to), link.fragment && html('bdi', { class: 'url' }, `#${link.fragment}`),
  link.final && html('small', { class: 'under' }, 'redirects to ', urlLink(link.final))];

export const linkColumns = {
  from: { title: 'Page', kind: 'lead', cell: link => urlLink(link.from) },
  to: { title: 'Links to', kind: 'lead', cell: linkTarget },
  text: { title: 'Text', kind: 'untitled prose', cell: linkText },
  outcome: { title: 'Status', kind: 'untitled', cell: linkOutcome },
};

// reset sets a view's form to its address, and returns where its results go.
function reset({ section, params }) {
  for (const field of section.querySelectorAll('[name]')) field.value = params[field.name] ?? '';
  const results = html('div', { class: 'results' }, empty('Reading…'));
  $('.results', section).replaceWith(results);
  return results;
}

const list = (view, ...what) => listInto(reset(view), view, ...what);

// listInto fills results with the rows of a call, a page at a time.
export function listInto(results, view, path, params, columns, noun, none = `No ${noun}s match.`) {
  const rows = [];
  let cursor = '', loading = false;
  const draw = (...footer) => show(results, rows.length > 0 && table(columns, rows), html('footer', null, footer));
  const more = () => html('button', { 'aria-disabled': loading }, loading ? 'Reading…' : 'Show more');

  async function load() {
    const earlier = rows.length, name = row => row.url ?? row.host ?? row.from;
    loading = true;
    try {
      cursor = await getRows(path, { ...params, ...view.reach, limit: pageSize, cursor }, view.signal, batch => {
        // Rows come from all nodes at once. Each page is sorted, and those above it stay where they are.
        rows.push(...[...rows.splice(earlier), ...batch].sort((a, b) => byName(name(a), name(b))));
        draw(html('span', null, count(rows.length, noun)), more());
      });
      loading = false;
      draw(rows.length > 0 ? html('span', null, count(rows.length, noun), cursor && ' so far') : empty(none), cursor && more());
    } catch (error) {
      draw(failure(error));
    }
  }
  results.addEventListener('click', ({ target }) => target.matches('footer button') && !loading && load());
  load();
}

export function openPages(view) {
  if (view.params.pattern) list(view, 'grep', { ...view.params, ignore_case: true }, matchColumns, 'page');
  else list(view, 'pages', view.params, pageColumns, 'page');
}

export function openErrors(view) {
  const { show: shown, ...params } = view.params;
  if (shown === 'links') list(view, 'links', { ...params, broken: true }, Object.values(linkColumns), 'broken link');
  else list(view, 'errors', params, errorColumns, 'URL');
}

export async function openHosts(view) {
  const { host, order } = view.params;
  if (host || order === 'all') return list(view, 'hosts', host ? { host } : {}, hostColumns, 'host');
  const results = reset(view);
  try {
    const ranking = await getJSON('hosts/top', {}, view.signal), hosts = order === 'failing' ? ranking.failing : ranking.busiest;
    show(results, hosts.length > 0 && table(hostColumns, hosts),
      html('footer', null, `${number(hosts.length)} ${order === 'failing' ? 'failing' : 'busiest'} of ${count(ranking.hosts, 'host')}, as of ${clock(ranking.at)}`));
  } catch (error) {
    show(results, failure(error));
  }
}
