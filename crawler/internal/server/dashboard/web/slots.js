// The slot map: a cell for each slot, in the colour of its owner.

import { $, html, show } from './dom.js';
import { count, number } from './format.js';

const paletteSize = 8;
const colours = new Map(); // a member keeps its colour, whoever joins or leaves

export function colourOf(name) {
  if (!colours.has(name)) colours.set(name, colours.size);
  const index = colours.get(name);
  return index < paletteSize ? `var(--member-${index})` : `hsl(${index * 137.5} 50% 55%)`;
}

export const isAway = member => !['up', 'leaving', 'stopping'].includes(member.state);

export const swatch = name => html('i', { class: 'swatch', style: { background: colourOf(name) } });

export function showSlots(status, members) {
  const owning = members.filter(member => member.slots > 0), map = $('#slots');
  show($('#legend'), members.map(member => html('li', null, swatch(member.name), member.name, ' ', html('small', null, number(member.slots)))));
  map.ariaLabel = `Owners of the slots: ${owning.map(member => `${member.name} ${member.slots}`).join(', ')}`;
  const unsettled = [[status.moving, 'moving'], [status.under_replicated, 'short of copies'], [status.uncounted, 'out of reach']].filter(([n]) => n > 0);
  show($('#slots-note'), unsettled.map(([n, what]) => `${number(n)} ${what}`).join(' · ') || `${count(status.owners.length, 'slot')}, all in place`);

  const calm = matchMedia('(prefers-reduced-motion)').matches;
  status.owners.forEach((index, slot) => {
    const owner = status.members[index], cell = map.children[slot] ?? map.appendChild(html('i'));
    cell.classList.toggle('away', isAway(owner));
    if (cell.dataset.owner === owner.name) return;
    if (cell.dataset.owner && !calm) cell.animate({ transform: ['scale(1)', 'scale(.2)', 'scale(1.3)', 'scale(1)'] }, { duration: 900, delay: slot / 2 });
    cell.dataset.owner = owner.name;
    cell.title = `slot ${slot}: ${owner.name}`;
    cell.style.backgroundColor = colourOf(owner.name);
  });
}
