// Calls the node, with the key.

import { recall, remember } from './storage.js';

// The key moves from the link to this origin's storage, so that the address bar is safe to show and to copy.
// It is stored only once the node has taken it, so the link of an older crawl cannot overwrite a good one.
// Until then the tab keeps it, in case of a reload.
let offered = recall('key', 'sessionStorage');

export function offerKey(link) {
  offered = link.trim().split('#key=').pop();
  remember('key', offered, 'sessionStorage');
}

export const currentKey = () => offered || recall('key');

export function keepKey() {
  if (offered && remember('key', offered)) offerKey('');
}

// withdrawKey falls back on the stored key, and reports whether that is another.
export function withdrawKey() {
  const another = Boolean(offered && recall('key') && recall('key') !== offered);
  if (another) offerKey('');
  return another;
}

// The node words its refusals for commands and scripts. Here they name the page's own controls.
const controls = { host: 'Host', prefix: '“URL starts with”', status: 'Status', since: 'Since', pattern: '“Text”' };
const rewordings = [
  [/^(host|prefix|status|since|pattern)\b/, name => controls[name]],
  [/give it as --prefix/, `put it under ${controls.prefix} as`],
  [/:? see `crawler status`, or pass --partial|, or pass --partial/, ''],
  [/: \/api\/why and \/api\/history say more/, ''],
  [/^name the page with the parameter url|^url: /, match => match.startsWith('url') ? '' : 'Type a URL in the field at the top.'],
  [/give it some with `crawler add`/, 'give it some with “Add seeds”'],
  [/: see `crawler status`/, ': see the overview'],
];
export const inPageWords = message => rewordings.reduce((text, [from, to]) => text.replace(from, to), message);

async function call(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, referrerPolicy: 'same-origin', headers: { Authorization: `Bearer ${encodeURIComponent(currentKey())}` } });
  } catch (error) {
    throw error.name === 'AbortError' ? error : new Error('The node does not answer.');
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw Object.assign(new Error(inPageWords(refusal.error ?? `The node answered ${response.status}.`)), { status: response.status });
}

export const get = (path, params, signal) => call(`${path}?${new URLSearchParams(params)}`, { signal });
export const getJSON = async (...args) => (await get(...args)).json();
export const post = async (path, body) => (await call(path, { method: 'POST', body })).json();

// startOf reads an answer's text until it has more than so many characters.
export async function startOf(response, characters) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  for (let chunk; text.length <= characters && !(chunk = await reader.read()).done;) text += chunk.value;
  await reader.cancel();
  return text;
}

// getRows passes on the rows of a list in batches, as they arrive. It returns the cursor of a list that has more.
export async function getRows(path, params, signal, take) {
  const reader = (await get(path, params, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '', cursor = null;
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop();
    const rows = lines.map(line => JSON.parse(line)), last = rows.at(-1);
    const trouble = last?.error ?? rows.find(row => row.damaged)?.damaged;
    if (trouble) throw new Error(inPageWords(trouble));
    if (last?.cursor) cursor = rows.pop().cursor;
    take(rows);
  }
  return cursor;
}
