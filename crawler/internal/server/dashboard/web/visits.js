// What each entry of the browser's history showed, so that Back returns to the same rows, place and focus.

const mostKept = 20;
const visits = new Map();
let current = null;

history.scrollRestoration = 'manual'; // the rows are not there yet when the browser would scroll

// enterVisit notes where the user was, and returns the visit that the history is at now.
export function enterVisit() {
  if (current) Object.assign(current, { scroll: scrollY, link: document.activeElement.closest('.view a')?.getAttribute('href') });
  const id = history.state?.visit ?? Math.random();
  history.replaceState({ ...history.state, visit: id }, '');
  current = visits.get(id) ?? { lists: {}, scroll: 0 };
  visits.delete(id);
  visits.set(id, current);
  if (visits.size > mostKept) visits.delete(visits.keys().next().value);
  return current;
}

export const forgetVisit = () => visits.delete(history.state?.visit);

export function restorePlace({ scroll, link }, section) {
  if (link) section.querySelector(`a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
