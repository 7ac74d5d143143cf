// The view of one URL: what became of it, and its page if it is stored. A page is only ever shown as text.

import { get, getJSON, startOf } from './api.js';
import { empty, failure, html, show, urlLink } from './dom.js';
import { moment, number, readable, size } from './format.js';
import { linkColumns, listInto, statusCode } from './lists.js';

// More than this would make the browser slow, and is better read from a download.
const maxShown = 200_000;

const facts = pairs => html('dl', { class: 'facts' },
  Object.entries(pairs).filter(([, value]) => value).map(([title, value]) => [html('dt', null, title), html('dd', null, value)]));

const paragraphs = text => text.split('\n').map(line => html('p', { dir: 'auto' }, line));
const verbatim = text => html('pre', null, text);
const textBlock = (text, lay) => text === '' ? empty('There is nothing to show.') : [
  lay(text.slice(0, maxShown)),
  text.length > maxShown && empty(`These are the first ${number(maxShown)} characters. The download has them all.`)];

function describeFate(fate) {
  return html('section', { class: 'card fate' },
    html('h2', { class: 'url' }, readable(fate.url)),
    html('p', null, html('span', { class: 'pill', 'data-state': fate.state }, fate.state), ' ', html('bdi', null, readable(fate.reason))),
    facts({ 'As sent': readable(fate.url) !== fate.url && fate.url, Cause: fate.cause, 'Linked from': urlLink(fate.referrer), Depth: fate.referrer && String(fate.depth), Visited: moment(fate.visited_at) }));
}

function describePage(page) {
  return html('section', { class: 'card about' }, html('h2', null, html('bdi', null, page.title || 'No title')), facts({
    Status: [statusCode(page.status), ` ${page.protocol}`], Location: urlLink(page.redirects_to), Type: page.content_type,
    Size: `${size(page.size)}, kept as ${size(page.stored_size)}`, Truncated: page.truncated, Fetched: moment(page.fetched_at),
    Checked: moment(page.checked_at), From: page.address, 'Kept on': `${page.kept_on.join(', ')} (slot ${page.slot})`,
    'Same body as': urlLink(page.duplicate_of), Robots: page.noindex && 'noindex',
    Certificate: page.insecure && 'not verified', Description: page.description,
    Language: page.language, Author: page.author, Modified: page.modified, Keywords: page.keywords.join(', '),
  }));
}

async function download(page, read) {
  const href = URL.createObjectURL(await (await read('body')).blob());
  html('a', { href, download: readable(new URL(page.url).pathname.split('/').pop()).replaceAll('%20', ' ') || 'index.html' }).click();
  URL.revokeObjectURL(href);
}

// links lists some links of the graph, which is built when it is first asked for.
function links(view, params, columns, none) {
  const results = html('div', { class: 'results' }, empty('Reading… The first list of links takes a pass over all pages.'));
  listInto(results, view, 'links', params, columns, 'link', none);
  return results;
}

// For a URL with an error, the pages that need mending include those whose links are redirected to it.
function describeLinksTo(fate, view) {
  const { from, text } = linkColumns, failed = /^http-(?!429)/.test(fate.cause);
  const columns = [{ ...from, cell: link => [from.cell(link), link.to !== fate.url && html('small', { class: 'under' }, 'by way of ', urlLink(link.to))] }, text];
  return html('section', { class: 'card inbound' }, html('h2', null, 'Links to it'),
    links(view, { to: fate.url, ...failed && { broken: true } }, columns, 'No stored page links to it.'));
}

const isJSON = page => /^[^;]*[/+]json\b/i.test(page.content_type);

// indented keeps numbers as they are written, since JavaScript would round long ones.
function indented(json) {
  if (!JSON.rawJSON) return json;
  try { return JSON.stringify(JSON.parse(json, (_, value, { source }) => typeof value === 'number' ? JSON.rawJSON(source) : value), null, 2); } catch { return json; }
}

// source shows a body, unless it is no text.
async function source(page, read, lay = text => text) {
  const type = page.content_type.split(';')[0], binary = empty(`This is ${type || 'a file of no stated type'}, which is not text. “Download” saves it.`);
  if (/^(audio|video|font|image(?!\/svg))\/|\/pdf$/i.test(type)) return binary;
  const text = await startOf(await read('body', { text: true }), maxShown);
  return /[\0-\x08]/.test(text.slice(0, 1024)) ? binary : textBlock(lay(text), verbatim);
}

function content(page, read, view) {
  const panel = html('div', { id: 'content' });
  const parts = {
    Text: async () => isJSON(page) ? source(page, read, indented)
      : page.text || /html/i.test(page.content_type) ? textBlock(page.text, paragraphs) : page.unreadable ? empty(page.unreadable) : source(page, read),
    Source: () => source(page, read),
    Headers: async () => textBlock(await startOf(await read('headers'), maxShown), verbatim),
    Links: async () => links(view, { from: page.url }, [linkColumns.to, linkColumns.text, linkColumns.outcome], 'It has no links.'),
  };
  const buttons = Object.entries(parts).map(([title, make]) => {
    const button = html('button', null, title);
    button.addEventListener('click', async () => {
      for (const other of buttons) other.ariaPressed = other === button;
      const made = await make().catch(failure);
      if (button.ariaPressed !== 'true') return;
      panel.replaceChildren(); // a list must stay the element that is being filled
      show(panel, made);
    });
    return button;
  });
  const save = html('button', { class: 'download' }, 'Download');
  save.addEventListener('click', () => download(page, read).catch(error => show(panel, failure(error))));
  buttons[page.text || page.size > 0 && page.status < 300 ? 0 : 2].click();
  return html('section', { class: 'card content' }, html('div', { class: 'actions' }, buttons, save), panel);
}

export async function openURL(view) {
  const { section, params, reach, signal } = view;
  section.replaceChildren(empty('Reading…'));
  try {
    const fate = await getJSON('why', { url: params.url ?? '', ...reach() }, signal);
    const inbound = describeLinksTo(fate, view);
    section.replaceChildren(describeFate(fate), inbound);
    // A URL that is queued for a revisit, or whose revisit failed, has a page too.
    if (fate.state !== 'stored' && !fate.visited_at) return;
    const read = (path, more) => get(path, { url: fate.url, ...reach(), ...more }, signal);
    const page = await read('page').then(answer => answer.json(), error => error.status === 404 ? null : Promise.reject(error));
    if (page) inbound[page.status >= 400 ? 'after' : 'before'](describePage(page), content(page, read, view));
  } catch (error) {
    if (!signal.aborted) section.replaceChildren(failure(error));
  }
}
