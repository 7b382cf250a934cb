// The layers of a network, and the strategies for one case.

function layersView() {
  const {file, hardware} = state.row;
  const layers = file.cases.map(([best]) => best).filter(row => row.hardware === hardware);
  const winners = layers.filter(isSound);
  if (file.axes.length > 0 || winners.length < 2) return [];
  const total = sum(winners.map(row => row.result.cycles));
  const omitted = [...Map.groupBy(layers.filter(row => !isSound(row)), row => row.result.status)]
    .map(([status, rows]) => `${count(rows.length)} ${status}`);
  const scope = omitted.length === 0 ? 'in all' :
    `in ${count(winners.length)} of ${count(layers.length)} layers (left out: ${omitted.join(', ')})`;
  const hint = `${count(total)} cycles ${scope}. Click a layer to see its strategies.`;
  return [heading('Layers'), cards(wideCard(`Each layer's best strategy on ${hardware}`, hint,
    causeBars(winners, row => row.layer, {upright: true, height: 300})))];
}

// Goes to the case with this value that has most in common with the present one.
function goToCase(key, value) {
  const likeness = row =>
    caseKeys(row.file).filter(each => coordinate(row, each) === coordinate(state.row, each)).length;
  const candidates = state.row.file.cases.map(([best]) => best).filter(row => coordinate(row, key) === value);
  choose(candidates.reduce((best, row) => (likeness(row) > likeness(best) ? row : best)));
}

function casePicker(key) {
  const values = state.row.file.values.get(key);
  const current = coordinate(state.row, key);
  if (values.length === 1) return element('span', 'chip', current);
  return selector(key, values.map(value => [value, value]), current, value => goToCase(key, value));
}

function whyItLoses(row) {
  const [best] = row.rivals;
  if (row.result.reason) return row.result.reason;
  if (!isSound(row) || row === best) return '';
  if (row.result.cycles === best.result.cycles) return 'ties';
  const difference = mainDifference(row.result, best.result);
  return difference ? `+${count(difference.cycles)} in ${difference.cause}` : '';
}

function formatConclusion(rows) {
  const [best] = rows;
  if (!isSound(best)) return 'No strategy gave a result for this layer.';
  const winners = rows.filter(row => isSound(row) && row.result.cycles === best.result.cycles);
  const names = new Intl.ListFormat('en-GB').format(winners.map(row => row.strategy));
  const opening = `${names} ${winners.length > 1 ? 'take' : 'takes'} ${count(best.result.cycles)} cycles, ` +
    `at ${percent(best.result.utilization)} of peak.`;
  const next = rows.find(row => isSound(row) && !winners.includes(row));
  const difference = next && mainDifference(next.result, best.result);
  if (!difference) return opening;
  const gain = mainDifference(best.result, next.result);
  const offset = gain && gain.cycles >= 1 ? ` and ${count(gain.cycles)} fewer in ${gain.cause}` : '';
  const ratio = next.result.cycles / best.result.cycles;
  const slower = ratio < 2 ? `${percent(ratio - 1)} longer` : `${figure(ratio)} times as long`;
  return `${opening} The next best, ${next.strategy}, takes ${slower}, ` +
    `with ${count(difference.cycles)} more cycles in ${difference.cause}${offset}.`;
}

// What crossed the exchange or the DMA; without those counters, the tensors' own size.
function bytesMoved(result) {
  const counters = result.counters || {};
  const moved = sum(['exchange.bytes', 'dma.bytes_in', 'dma.bytes_out'].map(name => counters[name] || 0));
  return moved || result.tensor_bytes;
}

const strategySeries = (row, point) => pointSeries(row.strategy, [{...point, row}], strategyColour(row),
  {pointRadius: row === state.row ? 7 : 4.5, pointHoverRadius: 8, borderColor: 'white', borderWidth: 1});

function rooflineCard(rows) {
  const placed = rows.filter(({result}) => result.macs * result.cycles * bytesMoved(result) > 0 &&
    result.peak_bytes_per_cycle > 0);
  if (placed.length === 0) return null;
  const points = placed.map(({result}) => ({x: result.macs / bytesMoved(result), y: metrics.throughput.of(result)}));
  const limits = placed.map(({result}) => ({peak: result.peak_macs_per_cycle, slope: result.peak_bytes_per_cycle}));
  const roofs = [...Map.groupBy(limits, JSON.stringify).values()].map(([roof]) => roof);
  const xs = [...points.map(point => point.x), ...roofs.map(roof => roof.peak / roof.slope)];
  const [min, max] = [smallest(xs) / 3, largest(xs) * 3];
  const roofSeries = ({peak, slope}) => pointSeries(`peak ${figure(peak)}`,
    [{x: min, y: min * slope}, {x: peak / slope, y: peak}, {x: max, y: peak}], colours.muted,
    {showLine: true, pointRadius: 0, borderWidth: 1.5});
  const top = 1.6 * largest(roofs.map(roof => roof.peak));
  const bottom = smallest([...points.map(point => point.y / 1.6), ...roofs.map(roof => min * roof.slope)]);
  return card('Roofline', 'Left of the ridge, the exchange or the DMA sets the limit.', chart({
    type: 'scatter',
    data: {datasets: [...placed.map((row, index) => strategySeries(row, points[index])), ...roofs.map(roofSeries)]},
    options: pointOptions({
      x: logAxis('MACs a byte moved', {min, max}),
      y: logAxis(metrics.throughput.label, {min: bottom, max: top}),
    }),
  }));
}

function roundingCard(rows) {
  const measured = rows.filter(row => Number.isFinite(row.result.rounding_error));
  if (measured.length === 0) return null;
  const points = measured.map(({result}) => ({x: result.cycles, y: result.rounding_error}));
  return card('Rounding error against speed', 'Relative RMS error. Splitting a sum changes how it rounds.', chart({
    type: 'scatter',
    data: {datasets: measured.map((row, index) => strategySeries(row, points[index]))},
    options: pointOptions({
      x: fittingAxis('Cycles', points.map(point => point.x)),
      y: fittingAxis(metrics.error.label, points.map(point => point.y)),
    }),
  }));
}

function strategyTable(rows) {
  return table(rows, [
    {title: 'Strategy', text: row => row.strategy},
    {title: 'Status', text: row => statusBadge(row.result.status)},
    {title: 'Plan', text: row => row.result.plan && element('code', '', row.result.plan)},
    ...metricColumns(rows, ['cycles', 'time', 'utilization', 'memory', 'energy', 'error']),
    {title: 'Against the best', text: whyItLoses},
  ], {onPick: choose, picked: state.row});
}

function causesCard(rows) {
  if (rows.length === 0) return null;
  const longest = 4 * rows[0].result.cycles;
  const shrunk = rows.some(row => row.result.cycles > longest) ? ' Bars with » are shrunk to fit.' : '';
  const label = row => (isSound(row) ? row.strategy : `${row.strategy} (failed)`);
  return card('Cycles by cause', `The mean over ${rows[0].result.unit}s.${shrunk}`,
    causeBars(rows, label, {height: Math.max(280, 90 + 20 * rows.length), longest}));
}

function strategiesView() {
  const rows = state.row.rivals;
  const planned = rows.filter(isPlanned);
  return [
    heading('Strategies', ...caseKeys(state.row.file).map(casePicker)),
    element('p', 'conclusion', formatConclusion(rows)),
    cards(causesCard(planned), rooflineCard(planned), roundingCard(planned)),
    cards(wideCard('Results', '', strategyTable(rows))),
  ];
}
