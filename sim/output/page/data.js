// From results files to rows and cases, and the figures that are derived from a result.
// A row wraps one result. A case is the rows of one layer on one design, fastest first.

const distinct = values => [...new Set(values)];
const largest = values => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = values => values.reduce((least, value) => Math.min(least, value), Infinity);
const sum = values => values.reduce((total, value) => total + value, 0);

const isPlanned = row => row.result.cycles !== undefined;
// A strategy that gave a wrong answer cannot win.
const isSound = row => isPlanned(row) && row.result.status !== 'fail';
const microseconds = result => result.cycles / (result.clock_mhz || 1);

function bySpeed(left, right) {
  const rank = row => (isSound(row) ? microseconds(row.result) : Number.MAX_VALUE);
  return rank(left) - rank(right) || (right.result.status === 'pass') - (left.result.status === 'pass');
}

function fastest(rows) {
  return rows.filter(isSound).reduce((best, row) => (best && bySpeed(best, row) <= 0 ? best : row), null);
}

const metrics = {
  time: {label: 'Time (µs)', of: microseconds},
  cycles: {label: 'Cycles', of: result => result.cycles},
  throughput: {label: 'MACs a cycle', of: result => result.macs / result.cycles},
  utilization: {label: 'Utilization (%)', of: result => 100 * result.utilization},
  energy: {label: 'Estimated energy (µJ)', of: result => result.energy_microjoules, isCost: true},
  peak: {label: 'Peak MACs a cycle', of: result => result.peak_macs_per_cycle, isCost: true},
  memory: {label: 'Memory in use (KiB)', of: result => result.memory.peak_bytes / 1024, isCost: true},
  error: {label: 'Rounding error', of: result => result.rounding_error, isCost: true},
};

// A row's place along 'layer', 'hardware', 'strategy' or an axis of the sweep.
function coordinate(row, key) {
  if (['layer', 'hardware', 'strategy'].includes(key)) return row[key];
  const values = [row.result.set, row.result.settings].find(each => each && key in each);
  return values ? values[key] : '';
}

const caseKeys = file => ['layer', 'hardware', ...file.axes];
const placeOf = (row, keys) => JSON.stringify(keys.map(key => coordinate(row, key)));
const designOf = row =>
  row.file.axes.filter(key => coordinate(row, key)).map(key => `${key}=${coordinate(row, key)}`).join(' ');

function load({name, file: stored}) {
  const file = {name, version: stored.version, hardware: stored.hardware, notes: stored.notes || [],
    axes: stored.sweep || []};
  file.rows = stored.results.map(result =>
    ({file, result, layer: result.layer, hardware: result.hardware, strategy: result.strategy}));
  // Layers that share a name are told apart by a number.
  for (const twins of Map.groupBy(file.rows, row => placeOf(row, [...caseKeys(file), 'strategy'])).values())
    twins.slice(1).forEach((row, index) => (row.layer += ` (${index + 2})`));
  file.cases = [...Map.groupBy(file.rows, row => placeOf(row, caseKeys(file))).values()];
  for (const rows of file.cases) {
    rows.sort(bySpeed);
    for (const row of rows) row.rivals = rows;
  }
  file.values = new Map([...caseKeys(file), 'strategy'].map(key =>
    [key, distinct(file.rows.map(row => coordinate(row, key)))]));
  return file;
}

// The cause on which `slow` spends the most cycles beyond those of `fast`.
function mainDifference(slow, fast) {
  const extra = Object.entries(slow.breakdown).map(([cause, cycles]) =>
    ({cause, cycles: cycles - (fast.breakdown[cause] || 0)}));
  return extra.sort((left, right) => right.cycles - left.cycles)[0];
}

// Of points {x, y}, those that no other beats in both, by rising x.
function paretoFront(points) {
  const front = [];
  for (const point of points.toSorted((left, right) => left.x - right.x || left.y - right.y))
    if (front.length === 0 || point.y < front.at(-1).y) front.push(point);
  return front;
}
