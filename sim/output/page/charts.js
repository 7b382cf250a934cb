// What the charts share: colours, axes, and the kinds of chart that several views use.

const palette = ['#2f6fde', '#e8833a', '#1fa187', '#c2408a', '#7b5cd6', '#d1a500', '#2aa7cf', '#cf4a3f', '#6d9a2b',
  '#8a6a4f', '#1c3f7a', '#e58bb5'];
const colours = {ink: '#1c2433', muted: '#667085', grid: '#e8ebf0'};
const causeColours = new Map([['compute', palette[0]], ['exchange', palette[1]], ['dma', palette[1]],
  ['reduce', palette[2]], ['relayout', palette[3]], ['sync', palette[4]], ['idle', '#cfd5df']]);
const spareColours = [...palette.slice(5), ...palette.slice(2, 4)];

const colourAt = index => palette[index % palette.length];
const strategyColour = row => colourAt(row.file.values.get('strategy').indexOf(row.strategy));

function causeColour(cause) {
  if (!causeColours.has(cause)) causeColours.set(cause, spareColours[(causeColours.size - 7) % spareColours.length]);
  return causeColours.get(cause);
}

function setChartDefaults() {
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.color = colours.muted;
  Chart.defaults.borderColor = colours.grid;
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.legend.position = 'bottom';
  Object.assign(Chart.defaults.plugins.legend.labels, {boxWidth: 10, boxHeight: 10});
}

const pendingCharts = [];

// Chart.js measures the canvas, so the drawing waits until that is in the page.
function chart(config, height = 280) {
  const canvas = element('canvas', '');
  const frame = element('div', 'chart', canvas);
  frame.style.height = `${height}px`;
  pendingCharts.push(() => new Chart(canvas, config));
  return frame;
}

function drawPendingCharts() {
  for (const draw of pendingCharts.splice(0)) draw();
}

const linearAxis = (text, more = {}) =>
  ({type: 'linear', beginAtZero: true, title: {display: true, text}, ticks: {callback: tickText}, ...more});

function logAxis(text, more = {}) {
  const isRound = tick => /^[125]e/.test(tick.value.toExponential().replace(/\.0{6}\d*/, ''));
  return linearAxis(text, {
    type: 'logarithmic',
    beginAtZero: false,
    afterBuildTicks: axis => (axis.ticks = axis.ticks.filter(isRound)),
    ticks: {callback: tickText, maxRotation: 0, autoSkipPadding: 8},
    ...more,
  });
}

// Logarithmic if the values span more than this factor.
function fittingAxis(text, values, span = 30) {
  const [least, most] = [smallest(values), largest(values)];
  if (least > 0 && most > span * least) return logAxis(text, {min: least / 1.3, max: most * 1.3});
  return linearAxis(text, {grace: '5%'});
}

// For charts whose points carry a row: a click chooses it, and the tooltip names it.
function pointOptions(scales) {
  const describe = ({row}) => (row ? [`${row.strategy} ${designOf(row)}`, `${count(row.result.cycles)} cycles`] : '');
  return {
    scales,
    onClick: (event, [hit], drawn) => {
      const row = hit && drawn.data.datasets[hit.datasetIndex].data[hit.index].row;
      if (row) choose(row);
    },
    interaction: {mode: 'nearest', intersect: true},
    plugins: {tooltip: {filter: (item, index) => index < 4, callbacks: {label: item => describe(item.raw)}}},
  };
}

function pointSeries(label, data, colour, more = {}) {
  return {label: shortened(label), data, backgroundColor: colour, borderColor: colour, borderWidth: 2, ...more};
}

const causesOf = rows => distinct(rows.flatMap(row => Object.keys(row.result.breakdown)))
  .filter(cause => rows.some(row => row.result.breakdown[cause] > 0))
  .sort((left, right) => (right === 'compute') - (left === 'compute') || (left === 'idle') - (right === 'idle'));

// A Chart.js plugin that writes a text past the end of each horizontal stack.
const stackLabels = (texts, lengths) => ({
  id: 'stackLabels',
  afterDatasetsDraw({ctx: pen, scales}) {
    pen.save();
    Object.assign(pen, {font: `11px ${Chart.defaults.font.family}`, fillStyle: colours.ink, textAlign: 'left',
      textBaseline: 'middle'});
    texts.forEach((text, index) =>
      pen.fillText(text, scales.x.getPixelForValue(lengths[index]) + 4, scales.y.getPixelForValue(index)));
    pen.restore();
  },
});

// A bar a row, stacked by cause. One of more than `longest` cycles is shrunk to that, so that it hides no other.
function causeBars(rows, labelOf, {upright = false, height = 110 + 30 * rows.length, longest = Infinity} = {}) {
  const totals = rows.map(row => row.result.cycles);
  const lengths = totals.map(total => Math.min(total, longest));
  const cyclesIn = (cause, index) => rows[index].result.breakdown[cause] || 0;
  const datasets = causesOf(rows).map(cause => ({
    label: cause,
    data: totals.map((total, index) => cyclesIn(cause, index) * Math.min(1, longest / total)),
    backgroundColor: causeColour(cause),
    maxBarThickness: 34,
  }));
  const cycles = linearAxis('Cycles', {stacked: true});
  const names = {stacked: true, grid: {display: false}, ticks: {color: colours.ink}};
  const label = ({dataset: {label: cause}, dataIndex: index}) =>
    `${cause}: ${count(cyclesIn(cause, index))} (${percent(cyclesIn(cause, index) / totals[index])})`;
  const ends = totals.map(total => `${total > longest ? '» ' : ''}${tickText(total)}`);
  return chart({
    type: 'bar',
    data: {labels: rows.map(row => shortened(labelOf(row))), datasets},
    plugins: upright ? [] : [stackLabels(ends, lengths)],
    options: {
      indexAxis: upright ? 'x' : 'y',
      scales: upright ? {x: names, y: cycles} : {x: cycles, y: names},
      layout: {padding: {right: upright ? 0 : 48}},
      onClick: (event, [hit]) => hit && choose(rows[hit.index]),
      plugins: {tooltip: {callbacks: {label}}},
    },
  }, height);
}

// Draws cells {x, y, width, height, fill, label, ink, tip}. The tip of the cell under the pointer shows below.
function cellMap(cells, width, height, legend) {
  const sharpness = 3;
  const canvas = Object.assign(element('canvas', 'map'), {width: width * sharpness, height: height * sharpness});
  const pen = canvas.getContext('2d');
  pen.scale(sharpness, sharpness);
  Object.assign(pen, {font: `11px ${Chart.defaults.font.family}`, textAlign: 'center', textBaseline: 'middle'});
  const gapIn = extent => Math.min(1, extent / 5);
  for (const cell of cells) {
    pen.fillStyle = cell.fill;
    pen.fillRect(cell.x, cell.y, cell.width - gapIn(cell.width), cell.height - gapIn(cell.height));
    pen.fillStyle = cell.ink || 'white';
    if (cell.label && cell.height >= 12 && pen.measureText(cell.label).width + 2 < cell.width)
      pen.fillText(cell.label, cell.x + cell.width / 2, cell.y + cell.height / 2);
  }
  const tip = element('p', 'muted tip', legend);
  canvas.addEventListener('mousemove', event => {
    const [x, y] = [event.offsetX, event.offsetY].map(offset => (offset * width) / canvas.clientWidth);
    const under = cells.find(cell =>
      cell.tip && x >= cell.x && x < cell.x + cell.width && y >= cell.y && y < cell.y + cell.height);
    tip.replaceChildren(under ? under.tip : legend);
  });
  canvas.addEventListener('mouseleave', () => tip.replaceChildren(legend));
  return element('div', '', canvas, tip);
}
