// The search page. The query and the page of results are in the address, so Back returns to them.

import { getJSON, post } from './api.js';
import { $, empty, failure, html, route, show } from './dom.js';
import { count, number, readable } from './format.js';

const pageSize = 10, pagesShown = 7, suggestionsShown = 8;

// marked parts a snippet at its marks, which count code points.
function marked({ snippet, marks }) {
  const letters = [...snippet], cuts = [0, ...marks.flat(), letters.length];
  return cuts.slice(1).map((end, i) => letters.slice(cuts[i], end).join('')).map((text, i) => i % 2 ? html('mark', null, text) : text);
}

const result = r => html('li', null,
  html('h3', { dir: 'auto' }, html('a', { href: route('url', { url: r.url }), 'data-url': r.url }, r.title || readable(r.url))),
  html('cite', null, readable(r.url)),
  html('p', { dir: 'auto' }, marked(r)));

function pager(params, page, answer) {
  const last = answer.more ? Math.max(page + 1, Math.ceil(answer.total / pageSize)) : page;
  const first = Math.max(1, Math.min(page - (pagesShown >> 1), last - pagesShown + 1));
  const link = (to, label, more) => html('a', { href: route('search', { ...params, page: to }), ...more }, label);
  const pages = Array.from({ length: Math.min(pagesShown, last - first + 1) }, (_, i) => first + i);
  return last > 1 && html('div', { class: 'pager', role: 'navigation', 'aria-label': 'Pages of results' },
    page > 1 && link(page - 1, 'Previous', { rel: 'prev' }),
    pages.map(n => link(n, String(n), { 'aria-current': n === page && 'page' })),
    answer.more && link(page + 1, 'Next', { rel: 'next' }));
}

function draw(results, params, page, answer) {
  const lastPage = route('search', { ...params, page: Math.ceil(answer.total / pageSize) });
  show(results,
    answer.pending > 0 && html('p', { class: 'note', role: 'status' }, `Indexing: about ${count(answer.pending, 'page')} to go. These results lack them.`),
    answer.results.length > 0 ? [
      html('p', { class: 'tally', role: 'status' }, answer.more ? `About ${number(answer.total)} results` : count(answer.total, 'result'), page > 1 && `, page ${page}`),
      html('ol', null, answer.results.map(result)),
      pager(params, page, answer),
    ] : answer.total > 0 ? html('p', { class: 'empty' }, 'The results end before this page. ', html('a', { href: lastPage }, 'Go to the last'))
      : answer.pending === 0 && empty(`No page matches ${params.q}.`));
}

export async function openSearch({ section, params, reach, signal }) {
  const field = $('[name=q]', section), results = $('.results', section);
  const { page: given, ...query } = params, page = Math.max(1, parseInt(given) || 1);
  field.value = params.q ?? '';
  suggest([]);
  section.classList.toggle('blank', !params.q);
  show(results, params.q && empty('Searching…'));
  if (!params.q) return field.focus();
  // A search that Back returns to, or that is asked again while the index is built, is not a new one for the log.
  let unlogged = Boolean(history.state?.searched), scrolled = history.state?.scrolled;
  try {
    for (let answer; !answer || answer.pending > 0; scrolled = null) {
      answer = await getJSON('search', { ...query, ...reach(), limit: pageSize, offset: (page - 1) * pageSize, lag: '3s', wait: '1s', unlogged }, signal);
      draw(results, query, page, answer);
      unlogged ||= answer.total > 0 || answer.pending === 0;
      history.replaceState({ ...history.state, searched: unlogged }, '');
      if (scrolled) scrollTo(0, scrolled);
    }
  } catch (error) {
    if (!signal.aborted) show(results, failure(error));
  }
}

let suggesting = new AbortController();

function suggest(queries) {
  suggesting.abort();
  const field = $('#search [name=q]');
  show($('#suggestions'), queries.map((q, i) => html('li', { id: `suggestion-${i}`, role: 'option', dir: 'auto' }, q)));
  field.ariaExpanded = queries.length > 0;
  field.removeAttribute('aria-activedescendant');
}

export function wireSearch(go) {
  const form = $('#search form'), field = form.elements.q, list = $('#suggestions');
  form.addEventListener('submit', event => {
    event.preventDefault();
    history.replaceState({ ...history.state, scrolled: 0 }, '');
    go(route('search', field.value.trim() ? { q: field.value.trim() } : {}));
  });
  field.addEventListener('input', async () => {
    if (!field.value.trim()) return suggest([]);
    suggesting.abort();
    suggesting = new AbortController();
    const logged = await getJSON('queries', { q: field.value, limit: 4 * suggestionsShown }, suggesting.signal).catch(() => null);
    if (logged) suggest(logged.filter(q => q.hits > 0).slice(0, suggestionsShown).map(q => q.query));
  });
  field.addEventListener('keydown', event => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], options = [...list.children];
    if (event.key === 'Escape') suggest([]);
    if (!step || options.length === 0 || event.isComposing) return;
    event.preventDefault();
    const at = options.findIndex(option => option.ariaSelected === 'true');
    const chosen = options.at((at < 0 ? Math.min(step, 0) : at + step) % options.length);
    for (const option of options) option.ariaSelected = option === chosen;
    field.setAttribute('aria-activedescendant', chosen.id);
    field.value = chosen.textContent;
  });
  field.addEventListener('blur', () => suggest([]));
  list.addEventListener('mousedown', event => {
    event.preventDefault(); // the field would lose the focus, and close the list
    if (event.target === list) return;
    field.value = event.target.textContent;
    form.requestSubmit();
  });
  for (const type of ['click', 'auxclick']) {
    $('#search .results').addEventListener(type, ({ target, button }) => {
      history.replaceState({ ...history.state, scrolled: scrollY }, '');
      const query = new URLSearchParams(location.hash.split('?')[1]).get('q');
      if (target.dataset.url && button < 2) post('opened', JSON.stringify({ query, url: target.dataset.url })).catch(() => {});
    });
  }
}
