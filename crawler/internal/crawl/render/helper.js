// Runs before a page's own scripts. It watches for signs that the page is still at work, scrolls it, and reads it.
(() => {
  delete Navigator.prototype.serviceWorker; // one would answer for the crawl on the site's later pages
  Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }); // a browser with no network says that it is not
  if (window !== top) return;

  // All times are in milliseconds.
  const stillness = 100; // for which the DOM must not change
  const workerStillness = 1000; // the same once the page has a worker, whose work cannot be seen
  const longestTimer = 3000; // that is waited for
  const maxScreens = 50; // that are scrolled past

  const { setTimeout: later, requestAnimationFrame: atFrame, Promise } = window;
  const now = performance.now.bind(performance);
  const replaceState = history.replaceState.bind(history);
  const pause = (time) => new Promise((resume) => later(resume, time));
  const frame = () => new Promise((resume) => { atFrame(() => later(resume)); later(resume, longestTimer); });

  // wrap has a function's calls go through around, which is given the call to make and its arguments.
  const wrap = (owner, name, around) => {
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, args) => around(() => Reflect.apply(original, self, args), args),
      construct: (original, args, target) => around(() => Reflect.construct(original, args, target), args),
    });
  };

  let changedAt = 0;
  let needed = stillness;
  let watchesScrolling = false;
  const changes = new MutationObserver(() => { changedAt = now(); });
  const observe = (root) => changes.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: ['href'] });
  observe(document);

  let hasShadows = false;
  wrap(Element.prototype, 'attachShadow', (call) => { const root = call(); observe(root); hasShadows = true; return root; });
  wrap(window, 'Worker', (call) => { needed = workerStillness; return call(); });
  let owesFrame = true; // observers are told only with the next frame
  wrap(IntersectionObserver.prototype, 'observe', (call) => { watchesScrolling = owesFrame = true; return call(); });

  const idlers = new Set(); // the idle callbacks that have yet to run
  wrap(window, 'requestIdleCallback', (call, args) => {
    const [callback] = args;
    args[0] = (deadline) => { idlers.delete(id); changedAt = now(); callback(deadline); };
    args[1] = { timeout: stillness }; // a busy machine is never idle
    const id = call();
    idlers.add(id);
    return id;
  });
  wrap(window, 'cancelIdleCallback', (call, [id]) => { idlers.delete(id); return call(); });
  wrap(EventTarget.prototype, 'addEventListener', (call, [type]) => { watchesScrolling ||= type === 'scroll' || type === 'scrollend'; return call(); });

  const timers = new Map(); // when each is first due
  for (const kind of ['Timeout', 'Interval']) {
    wrap(window, 'set' + kind, (call, [, time]) => {
      const id = call();
      if (!(time > longestTimer)) timers.set(id, now() + (Number(time) || 0));
      return id;
    });
    wrap(window, 'clear' + kind, (call, [id]) => { timers.delete(id); return call(); });
  }

  // A page that never comes to rest, such as one with a clock, is waited for in full only once.
  let patience = longestTimer + 500;

  // calm says whether the page has come to rest. It counts its own pauses, so a busy machine gives the page more time.
  async function calm() {
    const began = now();
    owesFrame = true;
    for (let paused = 0; paused < patience && now() - began < 3 * patience;) {
      if (owesFrame) {
        owesFrame = false;
        await frame();
        changedAt = now();
      }
      const at = now();
      let due = changedAt + needed;
      for (const [id, time] of timers) {
        if (time <= at) timers.delete(id); // it runs before the pause below ends
        else due = Math.max(due, time);
      }
      const atRest = () => due <= at && changedAt <= at && timers.size + idlers.size === 0 && !owesFrame && document.readyState === 'complete';
      const time = atRest() ? 0 : Math.min(Math.max(due - at, stillness / 5), stillness);
      await pause(time);
      if (time === 0 && atRest()) return true;
      paused += time;
    }
    patience = 3 * stillness;
    return false;
  }

  // scroller is the document, or else the largest box with a scrollbar of its own.
  function scroller() {
    let best = document.scrollingElement;
    if (!best || best.scrollHeight > innerHeight) return best;
    let bestArea = 0;
    for (const box of document.querySelectorAll('body, body *')) {
      const area = box.scrollHeight > box.clientHeight ? box.clientWidth * box.clientHeight : 0;
      if (area > bestArea && /auto|scroll/.test(getComputedStyle(box).overflowY)) [best, bestArea] = [box, area];
    }
    return best;
  }

  let screens = 0;

  // scroll goes to the present end of the page, a screen at a time, and says whether it has moved.
  async function scroll() {
    const box = (watchesScrolling || window.onscroll || document.onscroll || document.querySelector('[onscroll]')) && scroller();
    const first = screens;
    while (box && screens < maxScreens) {
      const from = box.scrollTop;
      box.scrollBy({ top: Math.min(box.clientHeight, innerHeight), behavior: 'instant' });
      if (box.scrollTop === from) break;
      screens++;
      await frame();
    }
    return screens > first;
  }

  // flatten copies a node as it is shown: a shadow root in the place of its host's children, and those in the place of their slots.
  function flatten(node, parent, inShadow) {
    if (inShadow && node.localName === 'style') return; // it would apply to the whole page
    if (inShadow && node.localName === 'slot') {
      const assigned = node.assignedNodes();
      for (const child of assigned.length ? assigned : node.childNodes) flatten(child, parent, inShadow);
      return;
    }
    const copy = parent.appendChild(parent.ownerDocument.importNode(node, node.localName === 'template'));
    for (const child of (node.shadowRoot ?? node).childNodes) flatten(child, copy, inShadow || !!node.shadowRoot);
  }

  // read gives the DOM as HTML, or '' if that is longer than limit.
  function read(limit) {
    let root = document.documentElement;
    for (const unused of document.querySelectorAll('noscript')) unused.remove();
    if (hasShadows || Array.prototype.some.call(document.querySelectorAll('*'), (element) => element.shadowRoot)) {
      const inert = document.implementation.createHTMLDocument(); // in which no element's code runs
      flatten(root, inert.body, false);
      root = inert.body.firstChild;
    }
    const html = '<!DOCTYPE html>\n' + (root?.outerHTML ?? '');
    return html.length > limit ? '' : html;
  }

  // rename gives the document another address with no word to its scripts, ahead of a reload.
  function rename(address) {
    history.scrollRestoration = 'manual';
    replaceState(null, '', address);
    return true;
  }

  Object.defineProperty(window, '__crawler', { value: Object.freeze({ calm, scroll, read, rename }) });
})();
