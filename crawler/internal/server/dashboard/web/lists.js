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
  { title: 'URL', kind: 'lead', cell: fate => [urlLink(fate.url), fate.referrer && html('small', { class: 'under' }, 'linked from ', urlLink(fate.referrer))] },
  { title: 'Cause', kind: 'untitled', cell: fate => html('span', { class: 'code' }, fate.cause) },
  { title: 'Reason', kind: 'untitled prose', cell: fate => fate.reason },
];

// reset sets a view's form to its address, and returns where its results go.
function reset({ section, params }) {
  for (const field of section.querySelectorAll('[name]')) field.value = params[field.name] ?? '';
  const results = html('div', { class: 'results' }, empty('Reading…'));
  $('.results', section).replaceWith(results);
  return results;
}

function list(view, path, params, columns, noun) {
  const results = reset(view), rows = [];
  let cursor = '', loading = false;
  const draw = (...footer) => show(results, rows.length > 0 && table(columns, rows), html('footer', null, footer));
  const more = () => html('button', { 'aria-disabled': loading }, loading ? 'Reading…' : 'Show more');

  async function load() {
    const earlier = rows.length, name = row => row.url ?? row.host;
    loading = true;
    try {
      cursor = await getRows(path, { ...params, ...view.reach, limit: pageSize, cursor }, view.signal, batch => {
        // Rows come from all nodes at once. Each page is sorted, and those above it stay where they are.
        rows.push(...[...rows.splice(earlier), ...batch].sort((a, b) => byName(name(a), name(b))));
        draw(html('span', null, count(rows.length, noun)), more());
      });
      loading = false;
      draw(rows.length > 0 ? html('span', null, count(rows.length, noun), cursor && ' so far') : empty(`No ${noun}s match.`), cursor && more());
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

export const openErrors = view => list(view, 'errors', view.params, errorColumns, 'URL');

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
