// Builds and updates elements. Strings only ever become text nodes or attribute values.

import { readable } from './format.js';

export const $ = (selector, within = document) => within.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === 'style') {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (value != null && value !== false) {
      element.setAttribute(name, value);
    }
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const present = children => children.flat(Infinity).filter(child => child != null && child !== false && child !== '');

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// show gives parent these children. It changes only what differs, so focus and selection outlive a refresh.
// An element with a data-key stands for one thing, and is never reused for another.
export function show(parent, ...children) {
  const wanted = present(children).map(child => child instanceof Node ? child : new Text(child));
  const keyOf = node => node.dataset?.key, focused = document.activeElement;
  const unused = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map(fresh => patch(unused.get(keyOf(fresh))?.shift(), fresh)), kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true }); // it was moved
}

// patch returns the old node made like the fresh one, or else the fresh one.
function patch(old, fresh) {
  if (old?.isEqualNode(fresh)) return old;
  if (old?.nodeName !== fresh.nodeName || old instanceof Text) return fresh;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === 'style') old.style.cssText = value; // the policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  show(old, [...fresh.childNodes]);
  return old;
}

// table lays out rows by columns of {title, cell, kind}. On a narrow screen, each cell shows its own title.
export const table = (columns, rows, key = () => null) => html('table', null,
  html('thead', null, html('tr', null, columns.map(c => html('th', { class: c.kind, scope: 'col' }, c.title)))),
  html('tbody', null, rows.map(row => html('tr', { 'data-key': key(row) }, columns.map(c => html('td', { class: c.kind, 'data-title': c.title }, c.cell(row)))))));

export const route = (view, params) => `#/${view}?${new URLSearchParams(params)}`;

// A crawled URL links to what the crawl knows of it, never to the site.
export function urlLink(url) {
  if (!url) return null;
  const letters = [...readable(url)], text = letters.length > 160 ? [...letters.slice(0, 120), '…', ...letters.slice(-30)].join('') : letters.join('');
  return html('a', { class: 'url', href: route('url', { url }), title: text !== url && url }, text);
}

// note shows a sentence from the node, in which back quotes mark commands.
export const note = (text, kind = '') => html('p', { class: `note ${kind}` }, text.split('`').map((part, i) => i % 2 ? html('code', null, part) : part));

export const empty = text => html('p', { class: 'empty' }, text);
export const failure = error => html('p', { class: 'note bad', role: 'alert' }, error.message);
export const percent = share => `${(100 * share || 0).toFixed(2)}%`;
