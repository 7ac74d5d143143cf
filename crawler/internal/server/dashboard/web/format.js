// Numbers, times and names as people read them.

export const number = n => Math.round(n).toLocaleString('en');
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const rate = n => n > 0 && n < 10 ? n.toFixed(1) : number(n);
export const clock = time => new Date(time).toLocaleTimeString('en-GB');
export const moment = time => time && new Date(time).toLocaleString('sv-SE'); // the locale that writes ISO dates
export const byName = (a, b) => a.localeCompare(b, 'en', { numeric: true }); // node-2 before node-10

// readable spells out the letters of a URL that are escaped as UTF-8. What is invisible, or has a meaning in URLs, stays escaped.
export const readable = url => url.replace(/(%[89a-f][0-9a-f])+/gi, escapes => {
  try { return decodeURI(escapes).replace(/[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu, encodeURI); } catch { return escapes; }
});

export function size(bytes) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const scaled = bytes / 1024 ** power;
  return `${scaled.toFixed(power && scaled < 10 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`;
}

export function duration(seconds) {
  const [length, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([length]) => seconds >= length) ?? [0.001, 'ms'];
  const scaled = seconds / length;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${unit}`;
}
