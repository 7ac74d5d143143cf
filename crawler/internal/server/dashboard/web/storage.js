// What outlasts a reload. A browser may refuse to store anything.

export function recall(name, place = 'localStorage') {
  try { return window[place].getItem(name); } catch { return null; }
}

// remember reports whether the value was stored.
export function remember(name, value, place = 'localStorage') {
  try { window[place].setItem(name, value); } catch { return false; }
  return true;
}
