// Calls the node, with the key.

// The key moves from the link to this origin's storage, so that the address bar is safe to show and to copy.
let key = null;

export function setKey(given) {
  key = given.trim().split('#key=').pop();
  try { localStorage.setItem('key', key); } catch { /* with no storage, it lasts until a reload */ }
}

export function currentKey() {
  try { key ??= localStorage.getItem('key'); } catch { /* as above */ }
  return key;
}

async function call(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, referrerPolicy: 'same-origin', headers: { Authorization: `Bearer ${encodeURIComponent(currentKey())}` } });
  } catch (error) {
    throw error.name === 'AbortError' ? error : new Error('The node does not answer.');
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw Object.assign(new Error(refusal.error ?? `The node answered ${response.status}.`), { status: response.status });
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
    if (trouble) throw new Error(trouble);
    if (last?.cursor) cursor = rows.pop().cursor;
    take(rows);
  }
  return cursor;
}
