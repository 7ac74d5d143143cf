// Pages a second over time, with a mark at each change of view.

import { $, show, svg } from './dom.js';
import { duration, number, rate } from './format.js';

const longest = 900, shortest = 60; // seconds on the time axis
const margin = { left: 40, right: 4, top: 18, bottom: 20 };

// The group forgets the past rates of a member that leaves, so those seen are kept here.
let points = [], marks = [], lastView = null;

function record(status, now) {
  const last = points.at(-1)?.at ?? -Infinity, rates = status.rates ?? [];
  if (now - last > 5) { // the page is new, or was hidden
    const smooth = i => rates.slice(Math.max(0, i - 2), i + 1).reduce((sum, n, _, some) => sum + n / some.length, 0);
    points.push(...rates.map((_, i) => ({ at: now - rates.length + i, rate: smooth(i) })).filter(point => point.at > last));
  } else if (status.view !== lastView) {
    const events = (status.history ?? []).filter(change => change.view > lastView).flatMap(change => change.events);
    if (events.length > 0) marks.push({ at: now, label: events[0].split(':')[0] });
  }
  lastView = status.view;
  points = [...points, { at: now, rate: status.rate }].filter(point => point.at >= now - longest);
  marks = marks.filter(mark => mark.at >= now - longest);
}

// roundUp returns a round number, with a round half, that is no less than n.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].map(digit => digit * power).find(top => top >= n);
}

function draw() {
  const { clientWidth: width, clientHeight: height } = $('#chart');
  if (width === 0 || points.length === 0) return;
  const now = points.at(-1).at, span = Math.max(shortest, now - points[0].at);
  const peak = Math.max(...points.map(point => point.rate)), top = peak > 2 ? roundUp(Math.max(4, peak)) : 2;
  const x = at => (width - margin.right - (now - at) / span * (width - margin.left - margin.right)).toFixed(1);
  const y = value => height - margin.bottom - value / top * (height - margin.top - margin.bottom);
  const line = points.map(point => `${x(point.at)},${y(point.rate).toFixed(1)}`).join(' ');
  const step = [15, 30, 60, 120, 300].find(seconds => span / seconds <= width / 90) ?? 300;
  const ages = Array.from({ length: Math.floor(span / step) + 1 }, (_, i) => i * step);
  const hasRoom = (mark, i) => x(mark.at) - (marks[i - 1] ? x(marks[i - 1].at) : 0) > 6.5 * mark.label.length;

  show($('#pace-note'), `peak ${rate(peak)}`);
  show($('#chart'), svg('svg', { width, height, role: 'img', 'aria-label': `Pages a second: now ${rate(points.at(-1).rate)}, peak ${rate(peak)}` },
    [0, top / 2, top].map(value => [
      svg('line', { class: 'grid', x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
      svg('text', { x: margin.left - 6, y: y(value) + 4, 'text-anchor': 'end' }, value >= 10000 ? `${value / 1000}k` : number(value))]),
    ages.map(age => svg('text', { x: x(now - age), y: height - 3, 'text-anchor': age ? 'middle' : 'end' }, age ? `−${duration(age)}` : 'now')),
    svg('polygon', { class: 'area', points: `${x(points[0].at)},${y(0)} ${line} ${x(now)},${y(0)}` }),
    svg('polyline', { class: 'line', points: line }),
    marks.map((mark, i) => [
      svg('line', { class: 'mark', x1: x(mark.at), x2: x(mark.at), y1: 2, y2: y(0) }, svg('title', null, mark.label)),
      hasRoom(mark, i) && svg('text', { x: x(mark.at) - 5, y: 11, 'text-anchor': 'end' }, mark.label)])));
}

new ResizeObserver(draw).observe($('#chart'));

export function showChart(status) {
  record(status, Date.now() / 1000);
  draw();
}
