// Pages a second over time, with a mark at each change of view.

import { $, show, svg } from './dom.js';
import { clock, duration, number, rate } from './format.js';
import { recall, remember } from './storage.js';

const longest = 900, shortest = 60; // seconds on the time axis
const margin = { left: 40, right: 4, top: 18, bottom: 20 };

const longestGap = 4; // seconds between two points that a line joins

// The group forgets the past rates of a member that leaves, so those seen are kept here, and over a reload. Times are the group's.
let { group, points } = JSON.parse(recall('chart')) ?? {}, marks = [], now = 0, unknown = false;

function record(status) {
  const seconds = time => new Date(time) / 1000, rates = status.rates ?? [];
  now = seconds(status.at);
  points = group === status.group ? points.filter(point => point.at >= now - longest && point.at < now + longestGap) : [];
  group = status.group;
  const last = points.at(-1)?.at ?? -Infinity;
  if (now - last > longestGap) { // the page is new, or was hidden or cut off
    const smooth = i => rates.slice(Math.max(0, i - 2), i + 1).reduce((sum, n, _, some) => sum + n / some.length, 0);
    points.push(...rates.map((_, i) => ({ at: now - rates.length + i, rate: smooth(i) })).filter(point => point.at > last));
  }
  // A member that does not answer may well be at work.
  const afterGap = unknown;
  unknown = status.members.some(member => member.state === 'unreachable');
  if (now > last && !unknown) points.push({ at: now, rate: status.rate, ...afterGap && { afterGap } });
  remember('chart', JSON.stringify({ group, points }));
  marks = (status.history ?? []).filter(change => change.at && change.view > 1).map(change => ({ at: seconds(change.at), label: change.events[0].split(':')[0] }))
    .filter(mark => mark.at >= now - longest);
}

// stretches parts the points where no rate is known.
function stretches() {
  const all = [];
  points.forEach((point, i) => i > 0 && !point.afterGap && point.at - points[i - 1].at <= longestGap ? all.at(-1).push(point) : all.push([point]));
  return all;
}

// roundUp returns a round number, with a round half, that is no less than n.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].map(digit => digit * power).find(top => top >= n);
}

function draw() {
  const { clientWidth: width, clientHeight: height } = $('#chart');
  if (width === 0 || now === 0) return;
  const span = Math.max(shortest, now - (points[0]?.at ?? now), now - (marks[0]?.at ?? now));
  const peak = Math.max(0, ...points.map(point => point.rate)), top = peak > 2 ? roundUp(Math.max(4, peak)) : 2;
  const x = at => (width - margin.right - (now - at) / span * (width - margin.left - margin.right)).toFixed(1);
  const y = value => height - margin.bottom - value / top * (height - margin.top - margin.bottom);
  const line = stretch => stretch.map(point => `${x(point.at)},${y(point.rate).toFixed(1)}`).join(' ');
  const step = [15, 30, 60, 120, 300].find(seconds => span / seconds <= width / 90) ?? 300;
  const ages = Array.from({ length: Math.floor(span / step) + 1 }, (_, i) => i * step);
  const hasRoom = (mark, i) => x(mark.at) - (marks[i - 1] ? x(marks[i - 1].at) : 0) > 6.5 * mark.label.length;

  show($('#pace-note'), `peak ${rate(peak)}`);
  show($('#chart'), svg('svg', { width, height, role: 'img', 'aria-label': `Pages a second: lately ${rate(points.at(-1)?.rate ?? 0)}, peak ${rate(peak)}` },
    [0, top / 2, top].map(value => [
      svg('line', { class: 'grid', x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
      svg('text', { x: margin.left - 6, y: y(value) + 4, 'text-anchor': 'end' }, value >= 10000 ? `${value / 1000}k` : number(value))]),
    ages.map(age => svg('text', { x: x(now - age), y: height - 3, 'text-anchor': age ? 'middle' : 'end' }, age ? `−${duration(age)}` : 'now')),
    stretches().map(stretch => [
      svg('polygon', { class: 'area', points: `${x(stretch[0].at)},${y(0)} ${line(stretch)} ${x(stretch.at(-1).at)},${y(0)}` }),
      svg('polyline', { class: 'line', points: line(stretch) })]),
    marks.map((mark, i) => [
      svg('line', { class: 'mark', x1: x(mark.at), x2: x(mark.at), y1: 2, y2: y(0) }, svg('title', null, `${mark.label} at ${clock(1000 * mark.at)}`)),
      hasRoom(mark, i) && svg('text', { x: x(mark.at) - 5, y: 11, 'text-anchor': 'end' }, mark.label)])));
}

new ResizeObserver(draw).observe($('#chart'));

export function showChart(status) {
  record(status);
  draw();
}
