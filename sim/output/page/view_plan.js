// One result: how its plan cuts the matrices, and what each tile or core did.

const mapWidth = 400;
const mapHeight = 260;
const caption = 15;

const textCell = (label, y, width, ink) => ({x: 0, y, width, height: caption, fill: 'white', ink, label});

// The blocks that the regions cut one matrix into, each with the tiles or cores that work on it.
function blocksOf(regions, {down, across}) {
  return [...Map.groupBy(regions, region => `${region[down]} ${region[across]}`).values()].map(sharing =>
    ({rows: sharing[0][down], columns: sharing[0][across], units: distinct(sharing.map(region => region.unit))}));
}

function blockCell({rows, columns, units}, {name, down, across, left, top, hue}, scale, unit) {
  const shared = units.length > 1;
  const lightness = [44, 62, 53, 35][units[0] % 4];
  return {
    x: left + columns[0] * scale[across],
    y: top + rows[0] * scale[down],
    width: (columns[1] - columns[0]) * scale[across],
    height: (rows[1] - rows[0]) * scale[down],
    fill: `hsl(${hue}, 62%, ${shared ? 76 : lightness}%)`,
    ink: shared ? colours.ink : 'white',
    label: shared ? `×${units.length}` : `${units[0]}`,
    tip: `${name}[${rows.join(':')}, ${columns.join(':')}]: ` +
      (shared ? `${units.length} ${unit}s (${shortened(units.join(', '))})` : `${unit} ${units[0]}`),
  };
}

// A is to the left of C and B above it, so that rows and columns line up. The corner that is left holds the key.
function cutMap(result, index) {
  const step = result.steps[index];
  const regions = result.regions.filter(region => region.step === index && region.group[0] === 0);
  const [depth, gap] = [122, 6];
  const far = depth + gap;
  const scale = {m: (mapHeight - far) / step.m, k: depth / step.k, n: (mapWidth - far) / step.n};
  const cells = [
    {name: 'A', down: 'm', across: 'k', left: 0, top: far, hue: 218},
    {name: 'B', down: 'k', across: 'n', left: far, top: 0, hue: 26},
    {name: 'C', down: 'm', across: 'n', left: far, top: far, hue: 166},
  ].flatMap((matrix, position) => {
    const blocks = blocksOf(regions, matrix);
    const sharers = blocks.reduce((most, block) => Math.max(most, block.units.length), 0);
    const y = 8 + 2.5 * caption * position;
    return [
      ...blocks.map(block => blockCell(block, matrix, scale, result.unit)),
      textCell(`${matrix.name}: ${step[matrix.down]} × ${step[matrix.across]}`, y, far, `hsl(${matrix.hue}, 70%, 35%)`),
      textCell(`${count(blocks.length)} block${blocks.length === 1 ? '' : 's'}${sharers > 1 ? `, ×${sharers}` : ''}`,
        y + caption, far, colours.muted),
    ];
  });
  const groups = step.groups > 1 ? ` The first of ${step.groups} groups.` : '';
  return cellMap(cells, mapWidth, mapHeight, `C = A B, not to scale.${groups} Point at a block.`);
}

function cutCard(result) {
  if (!result.steps || !result.regions) return null;
  const frame = element('div', '', cutMap(result, 0));
  const picker = result.steps.length > 1 && selector('Step', result.steps.map((step, index) => [index, step.label]), 0,
    index => frame.replaceChildren(cutMap(result, index)));
  return card('How the plan cuts the matrices', `Dark blocks are one ${result.unit}'s; pale ones are shared, ×N.`,
    picker, frame);
}

// A cell for each tile or core. The shades span the values in use, and unused ones are grey.
function unitMap(values, full, unit, hue, measure) {
  const columns = Math.min(values.length, Math.ceil(Math.sqrt((values.length * mapWidth) / mapHeight)));
  const [width, height] = [mapWidth / columns, mapHeight / Math.ceil(values.length / columns)];
  const used = values.filter(value => value > 0);
  const [least, most] = used.length > 0 ? [smallest(used), largest(used)] : [0, 0];
  const depthOf = value => (most > least ? (value - least) / (most - least) : 0.6);
  const shade = value => `hsl(${hue}, 62%, ${80 - 42 * depthOf(value)}%)`;
  const cells = values.map((value, index) => ({
    x: (index % columns) * width,
    y: Math.floor(index / columns) * height,
    width,
    height,
    fill: value > 0 ? shade(value) : '#eceef2',
    ink: value > 0 && depthOf(value) > 0.7 ? 'white' : colours.ink,
    label: `${index}: ${percent(value / full)}`,
    tip: `${unit} ${index}: ${count(value)} ${measure} (${percent(value / full)})`,
  }));
  const ramp = element('span', 'ramp');
  ramp.style.background = `linear-gradient(to right, ${shade(least)}, ${shade(most)})`;
  return cellMap(cells, mapWidth, mapHeight, element('span', '', count(least), ramp,
    `${count(most)} ${measure} · ${count(used.length)} of ${count(values.length)} in use`));
}

function busyCard({unit_busy_cycles: busy, cycles, unit}) {
  return busy && card(`Busy time of each ${unit}`, `Out of ${count(cycles)} cycles.`,
    unitMap(busy, cycles, unit, 218, 'cycles'));
}

function memoryCard({unit_bytes: bytes, memory, unit}) {
  return bytes && card(`Memory of each ${unit}`, `Out of ${count(memory.capacity_bytes)} bytes.`,
    unitMap(bytes, memory.capacity_bytes, unit, 166, 'bytes'));
}

function bankCard({bank_conflicts: conflicts}) {
  return conflicts && card('L1 conflicts by bank', `${count(sum(conflicts))} requests had to wait.`, chart({
    type: 'bar',
    data: {labels: [...conflicts.keys()], datasets: [{data: conflicts, backgroundColor: palette[7]}]},
    options: {
      scales: {x: {title: {display: true, text: 'Bank'}, grid: {display: false}}, y: linearAxis('Conflicts')},
      plugins: {legend: {display: false}},
    },
  }));
}

function timelineCard({phases, cycles}) {
  if (!phases) return null;
  const passes = distinct(phases.map(phase => phase.pass));
  const datasets = [...Map.groupBy(phases, phase => phase.cause)].map(([cause, spans]) => ({
    label: cause,
    data: spans.map(phase => ({x: [phase.begin, phase.end], y: phase.pass})),
    backgroundColor: causeColour(cause),
    grouped: false,
    barThickness: 24,
  }));
  const label = ({dataset, raw: {x: [begin, end]}}) => `${dataset.label}: ${count(end - begin)} from ${count(begin)}`;
  return wideCard('Timeline of phases', '', chart({
    type: 'bar',
    data: {labels: passes, datasets},
    options: {
      indexAxis: 'y',
      scales: {x: linearAxis('Cycle', {max: cycles}), y: {grid: {display: false}}},
      plugins: {tooltip: {callbacks: {label}}},
    },
  }, 90 + 34 * passes.length));
}

function alternativesCard({alternatives}) {
  return alternatives && wideCard('Plans that lost', '', table(alternatives, [
    {title: 'Plan', text: each => element('code', '', each.plan)},
    {title: 'Estimated cycles', value: each => each.cycles},
    {title: 'Why', text: each => each.why},
  ]));
}

function replayLine({replay}) {
  if (!replay) return null;
  const command = element('code', '', replay);
  return element('div', 'replay', command, button('Copy', () => {
    getSelection().selectAllChildren(command);
    if (navigator.clipboard) navigator.clipboard.writeText(replay);
  }));
}

function referenceTables({result, file}) {
  const folded = (title, values) => values && Object.keys(values).length > 0 &&
    element('details', 'card', element('summary', '', title), keyValueTable(values));
  return cards(
    folded('Layer and options', {...result.settings, ...result.facts, seed: `${result.seed}`}),
    folded('Counters', result.counters),
    folded(`Hardware: ${result.hardware}`, {...file.hardware[result.hardware], ...result.set}));
}

function planView() {
  const {result} = state.row;
  const views = [cutCard, busyCard, memoryCard, bankCard].map(view => view(result));
  return [
    heading('Plan', element('span', 'chip', result.strategy), statusBadge(result.status),
      result.plan && element('code', '', result.plan)),
    result.reason && element('p', 'note', result.reason),
    replayLine(result),
    isPlanned(state.row) && !views.some(Boolean) &&
      element('p', 'muted', 'This result was saved without maps. Add --report FILE.html to its command to see them.'),
    cards(...views),
    cards(timelineCard(result), alternativesCard(result)),
    referenceTables(state.row),
  ];
}
