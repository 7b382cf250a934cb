// A sweep of one layer: a curve for each axis, and the Pareto front.

const mostSeries = 12;

function changeSweep(change) {
  Object.assign(state.sweep, change);
  fill('sweep', sweepView);
}

const isNumeric = (file, key) => file.values.get(key).every(value => Number.isFinite(Number(value)));
const varies = (file, key) => file.values.get(key).length > 1;

function heldRows(rows, except) {
  const held = [...state.sweep.held].filter(([key, value]) => key !== except && value !== null);
  return rows.filter(row => held.every(([key, value]) => coordinate(row, key) === value));
}

function curveCard(rows, axis) {
  const {file} = state.row;
  const metric = metrics[state.sweep.metric];
  const seriesKey = state.sweep.series === axis ? 'strategy' : state.sweep.series;
  const values = file.values.get(axis).filter(Boolean);
  if (isNumeric(file, axis)) values.sort((left, right) => left - right);
  const series = [...Map.groupBy(heldRows(rows, axis), row => coordinate(row, seriesKey))];
  const datasets = series.slice(0, mostSeries).map(([name, members]) => {
    const byValue = Map.groupBy(members, row => coordinate(row, axis));
    const data = values.filter(value => byValue.has(value)).map(value => {
      const row = fastest(byValue.get(value));
      return {x: value, y: metric.of(row.result), row};
    });
    return pointSeries(seriesKey === 'strategy' ? name : `${seriesKey}=${name}`, data,
      colourAt(file.values.get(seriesKey).indexOf(name)), {pointRadius: values.length > 30 ? 1 : 3, pointHitRadius: 6});
  });
  const ys = datasets.flatMap(({data}) => data.map(point => point.y)).filter(Number.isFinite);
  const hint = series.length > mostSeries && `The first ${mostSeries} of ${series.length} lines.`;
  const x = {type: 'category', title: {display: true, text: axis}};
  return card(`Against ${axis}`, hint, chart({
    type: 'line',
    data: {labels: values, datasets},
    options: pointOptions({x, y: fittingAxis(metric.label, ys)}),
  }, 250));
}

// What time can be traded against: the metrics that are costs, and the axes that are numbers.
function costsOf(rows) {
  const {file} = state.row;
  const costs = [
    ...Object.values(metrics).filter(metric => metric.isCost)
      .map(({label, of}) => ({label, of: row => of(row.result)})),
    ...file.axes.filter(key => isNumeric(file, key))
      .map(key => ({label: key, of: row => parseFloat(coordinate(row, key))})),
  ].filter(cost => rows.some(row => Number.isFinite(cost.of(row))));
  const isFixed = cost => rows.every(row => cost.of(row) === cost.of(rows[0]));
  const isPartial = cost => rows.some(row => !Number.isFinite(cost.of(row)));
  return costs.sort((left, right) => isPartial(left) - isPartial(right) || isFixed(left) - isFixed(right));
}

function designTable(rows) {
  const keys = ['hardware', ...state.row.file.axes, 'strategy'].filter(key => varies(state.row.file, key));
  return table(rows, [
    ...keys.map(key => ({title: key, text: row => coordinate(row, key)})),
    {title: 'Status', text: row => statusBadge(row.result.status)},
    ...metricColumns(rows, ['time', 'utilization', 'memory', 'energy']),
  ], {onPick: choose, pageSize: 10});
}

function paretoCards(rows) {
  const costs = costsOf(rows);
  if (costs.length === 0) return [];
  const cost = costs.find(each => each.label === state.sweep.cost) || costs[0];
  const points = rows.map(row => ({x: cost.of(row), y: microseconds(row.result), row}))
    .filter(point => Number.isFinite(point.x));
  const front = paretoFront(points);
  const plot = chart({
    type: 'scatter',
    data: {datasets: [
      pointSeries('Pareto front', front, palette[1], {showLine: true, stepped: true, pointRadius: 4}),
      pointSeries('All points', points, '#2f6fde55', {pointRadius: points.length > 1000 ? 1.5 : 3, borderWidth: 0}),
    ]},
    options: pointOptions({
      x: fittingAxis(cost.label, points.map(point => point.x)),
      y: fittingAxis(metrics.time.label, points.map(point => point.y), 10),
    }),
  }, 320);
  const picker = selector('Time against', costs.map(({label}) => [label, label]), cost.label,
    label => changeSweep({cost: label}));
  const omittedCount = rows.length - points.length;
  const hint = omittedCount > 0 && `Left out: ${count(omittedCount)} of ${count(rows.length)} points lack this cost.`;
  return [card('Pareto front', hint, picker, plot),
    card('Points on the front', 'No other point is both faster and cheaper.',
      designTable(front.map(point => point.row)))];
}

function holdPicker(key) {
  const {held} = state.sweep;
  const choices = [[null, 'fastest'], ...state.row.file.values.get(key).map(value => [value, value])];
  return selector(key, choices, held.has(key) ? held.get(key) : null,
    value => changeSweep({held: held.set(key, value)}));
}

function sweepView() {
  const {file, layer} = state.row;
  if (file.axes.length === 0) return [];
  const all = file.rows.filter(row => row.layer === layer);
  const sound = all.filter(isSound);
  const keys = ['hardware', ...file.axes, 'strategy'].filter(key => varies(file, key));
  const offered = Object.entries(metrics)
    .filter(([, metric]) => sound.some(row => Number.isFinite(metric.of(row.result))));
  return [
    heading('Sweep', casePicker('layer'),
      selector('Show', offered.map(([name, {label}]) => [name, label]), state.sweep.metric,
        metric => changeSweep({metric})),
      selector('A line for each', distinct(['strategy', ...keys]).map(key => [key, key]), state.sweep.series,
        series => changeSweep({series}))),
    element('div', 'heading', element('span', 'muted', 'Hold the other settings at'), ...keys.map(holdPicker)),
    cards(...file.axes.filter(axis => varies(file, axis)).map(axis => curveCard(sound, axis))),
    cards(...paretoCards(heldRows(sound))),
    cards(wideCard('All points', 'Click a point, here or in a chart, to see its strategies below.',
      designTable(heldRows(all).sort(bySpeed)))),
  ];
}
