// The files of page/ are joined, in the order of their names, into one script. This one holds the page's state.
'use strict';

const state = {
  files: [],
  row: null,   // The result that the page is about; its file and case are the ones shown.
  sweep: {metric: 'time', series: 'strategy', cost: null, held: new Map()},
};

const slots = {};

function fill(slot, build) {
  for (const canvas of slots[slot].querySelectorAll('canvas')) {
    const drawn = Chart.getChart(canvas);
    if (drawn) drawn.destroy();
  }
  slots[slot].replaceChildren(...[build()].flat().filter(Boolean));
  drawPendingCharts();
}

// Draws again what depends on the choice. A chart must not be replaced while it handles a click, hence the microtask.
function choose(row) {
  queueMicrotask(() => {
    const before = state.row;
    state.row = row;
    const newFile = !before || before.file !== row.file;
    if (newFile) state.sweep = {...state.sweep, series: 'strategy', cost: null, held: new Map()};
    if (newFile) fill('header', headerView);
    if (newFile || before.layer !== row.layer) fill('sweep', sweepView);
    if (newFile || before.hardware !== row.hardware) fill('layers', layersView);
    fill('strategies', strategiesView);
    fill('plan', planView);
  });
}

function headerView() {
  const file = state.row ? state.row.file : state.files[0];
  const counts = [...Map.groupBy(file.rows, row => row.result.status)].map(([status, rows]) =>
    element('span', `status ${status}`, `${count(rows.length)} ${status}`));
  const usable = state.files.filter(each => each.rows.length > 0);
  const picker = usable.length > 1
    ? selector('File', usable.map(each => [each, each.name]), file, chosen => choose(chosen.cases[0][0]))
    : element('span', 'muted', file.name);
  return [
    element('div', 'title', element('h1', '', 'tilebench report'), picker, ...counts,
      element('span', 'muted version', `version ${file.version}`)),
    ...file.notes.map(note => element('p', 'note', note)),
    file.rows.length === 0 && element('p', 'note', 'This file has no results.'),
  ];
}

function start() {
  setChartDefaults();
  for (const slot of ['header', 'sideBySide', 'sweep', 'layers', 'strategies', 'plan']) {
    slots[slot] = element(slot === 'header' ? 'header' : 'section', slot);
    document.body.append(slots[slot]);
  }
  state.files = [...document.querySelectorAll('script.results')].map(script => load(JSON.parse(script.textContent)));
  if (state.files.length === 2) fill('sideBySide', sideBySideView);
  const file = state.files.find(each => each.rows.length > 0);
  if (file) choose(fastest(file.rows.filter(row => row.layer === file.rows[0].layer)) || file.rows[0]);
  else fill('header', headerView);
}

window.addEventListener('error', event =>
  document.body.prepend(element('p', 'note broken', `The report could not be drawn: ${event.message}`)));
window.addEventListener('DOMContentLoaded', start);
