// What outlasts a reload. A browser may refuse to store anything.

export function recall(name) {
  try { return localStorage.getItem(name); } catch { return null; }
}

// remember reports whether the value was stored.
export function remember(name, value) {
  try { localStorage.setItem(name, value); } catch { return false; }
  return true;
}
