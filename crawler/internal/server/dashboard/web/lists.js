// The views that list pages, hosts and errors.

import { getJSON, getRows } from './api.js';
import { $, empty, failure, html, route, show, table, urlLink } from './dom.js';
import { byName, clock, count, duration, moment, number, size } from './format.js';
import { repeat } from './repeat.js';

const pageSize = 100;
const mostRefreshed = 1000; // rows; the node keeps no more in order
const refreshGap = 2000;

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

// listInto fills results with the rows of a call, a page at a time. Back finds them as they were left.
// It returns a function that reads them anew.
export function listInto(results, view, path, params, columns, noun, none = `No ${noun}s match.`) {
  const read = view.lists[`${path}?${new URLSearchParams(params)}`] ??= { rows: [], cursor: '' };
  const draw = (rows, ...footer) => show(results, rows.length > 0 && table(columns, path === 'hosts' ? rows.toSorted((a, b) => byName(a.host, b.host)) : rows, row => row.host),
    html('footer', null, footer));
  const button = (label, busy) => html('button', { 'data-key': 'more', 'aria-disabled': busy && 'true' }, label);
  let loading = false;

  function drawRead() {
    const lacking = view.reach().partial && html('span', { class: 'bad' }, 'Nodes that do not answer may have more.');
    draw(read.rows, read.rows.length > 0 ? html('span', null, count(read.rows.length, noun), read.cursor && ' so far') : empty(none), read.cursor && button('Show more'), lacking);
  }

  // load takes its rows only if all of them come, so that another try repeats none.
  async function load(earlier, cursor, limit, quiet) {
    if (loading) return;
    loading = true;
    const rows = [...earlier], progress = () => quiet || rows.length === 0 || draw(rows, html('span', null, count(rows.length, noun)), button('Reading…', true));
    try {
      progress();
      const next = await getRows(path, { ...params, ...view.reach(), limit, cursor }, view.signal, batch => {
        rows.push(...batch);
        progress();
      });
      Object.assign(read, { rows, cursor: next });
      drawRead();
    } catch (error) {
      draw(read.rows, failure(error), error.status !== 400 && button('Try again'));
    }
    loading = false;
  }
  const refresh = () => read.rows.length <= mostRefreshed && load([], '', Math.max(1, Math.ceil(read.rows.length / pageSize)) * pageSize, true);
  const more = () => read.cursor === null ? refresh() : load(read.rows, read.cursor, pageSize);
  results.addEventListener('click', ({ target }) => target.matches('footer button') && more());
  if (read.cursor === '') more();
  else drawRead();
  return refresh;
}

// inBrowserZone gives its zone to a time that has none. The node would read it in its own, but the rows show the browser's.
function inBrowserZone(text) {
  const [, day, time = '00:00'] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/) ?? [];
  const local = new Date(`${day}T${time}`);
  return local.toLocaleDateString('sv-SE') === day ? local.toISOString() : text;
}

const hostHint = ({ host }) => host ? ` Host takes a whole name, so “${host}” leaves out its subdomains, even www.` : '';

export function openPages(view) {
  const { syntax, pattern, ...params } = view.params, none = `No pages match.${hostHint(params)}`;
  if (params.since) params.since = inBrowserZone(params.since);
  if (!pattern) return list(view, 'pages', params, pageColumns, 'page', none);
  const expression = syntax === 'expression' ? pattern : pattern.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&');
  list(view, 'grep', { ...params, pattern: expression, ignore_case: true }, matchColumns, 'page', none);
}

export function openErrors(view) {
  const { show: shown, ...params } = view.params, causes = Object.keys(view.status().causes ?? {});
  const hints = hostHint(params) + (params.cause && causes.length > 0 ? ` The causes in this crawl are ${causes.join(', ')}.` : '');
  if (shown === 'links') list(view, 'links', { ...params, broken: true }, Object.values(linkColumns), 'broken link', `No broken links match.${hints}`);
  else list(view, 'errors', params, errorColumns, 'URL', `No URLs match.${hints}`);
}

export function openHosts(view) {
  const { host, order } = view.params;
  if (host || order === 'all') {
    return repeat(list(view, 'hosts', host ? { host } : {}, hostColumns, 'host', `No hosts match.${hostHint({ host })}`), refreshGap, view.signal);
  }
  const results = reset(view), failing = order === 'failing';
  const draw = (ranking, trouble) => {
    const hosts = ranking?.[failing ? 'failing' : 'busiest'] ?? [];
    show(results, hosts.length > 0 && table(hostColumns, hosts, row => row.host), html('footer', null, trouble,
      ranking && `${number(hosts.length)} ${failing ? 'failing' : 'busiest'} of ${count(ranking.hosts, 'host')}, as of ${clock(ranking.at)}`));
  };
  if (view.lists.ranking) draw(view.lists.ranking);
  repeat(() => getJSON('hosts/top', {}, view.signal).then(ranking => draw(view.lists.ranking = ranking), error => draw(view.lists.ranking, failure(error))),
    refreshGap, view.signal);
}
