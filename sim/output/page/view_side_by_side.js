// Two results files, matched result by result.

// Matches on all that names a result. What is left over is matched again without its hardware, then also without its
// strategy, so that two machines or two plans can be set against each other.
function matchRows(first, second) {
  const axes = first.axes.filter(key => second.axes.includes(key));
  const partnerOf = new Map();
  const open = file => file.rows.filter(row => isPlanned(row) && !partnerOf.has(row)).sort(bySpeed);
  for (const names of [['hardware', 'strategy'], ['strategy'], []]) {
    const place = row => placeOf(row, ['layer', ...axes, ...names]);
    const partners = Map.groupBy(open(second), place);
    for (const row of open(first)) {
      const partner = (partners.get(place(row)) || []).shift();
      if (partner) partnerOf.set(row, partner).set(partner, row);
    }
  }
  return first.cases.flat().filter(row => partnerOf.has(row)).map(row => [row, partnerOf.get(row)]);
}

const speedup = ([left, right]) => microseconds(left.result) / microseconds(right.result);
const sideOf = row => (row.file === state.files[0] ? 'A' : 'B');

function pairCard(pair) {
  const [left, right] = pair.map(({result, file}) =>
    ({...file.hardware[result.hardware], ...result.set, ...result.settings, plan: result.plan}));
  const changed = distinct([...Object.keys(left), ...Object.keys(right)]).filter(key => left[key] !== right[key]);
  return card(`${pair[0].layer} ${designOf(pair[0])}`, '',
    causeBars(pair, row => `${sideOf(row)}: ${row.strategy}`),
    changed.length > 0 && table(changed, [
      {title: 'What differs', text: key => key},
      {title: 'A', text: key => left[key]},
      {title: 'B', text: key => right[key]},
    ], {pageSize: 5}));
}

// Compares the best result of each case in the two files, by the total time of the cases that both files run.
function formatTotals(first, second) {
  const axes = first.axes.filter(key => second.axes.includes(key));
  const [left, right] = [first, second].map(file => {
    const hasManyMachines = [first, second].every(each => each.values.get('hardware').length > 1);
    const keys = ['layer', ...axes, ...(hasManyMachines ? ['hardware'] : [])];
    return new Map([...Map.groupBy(file.rows, row => placeOf(row, keys))]
      .map(([key, rows]) => [key, fastest(rows)]).filter(([, best]) => best));
  });
  const common = [...left.keys()].filter(key => right.has(key));
  const omissions = [['A', left], ['B', right]].filter(([, cases]) => cases.size > common.length)
    .map(([side, cases]) => ` Left out: ${count(cases.size - common.length)} that only ${side} runs.`).join('');
  if (common.length === 0) return `No case runs correctly in both files.${omissions}`;
  const [leftTotal, rightTotal] =
    [left, right].map(cases => sum(common.map(key => microseconds(cases.get(key).result))));
  return `B runs at ${figure(leftTotal / rightTotal)}× the speed of A, by the total time of the best results of ` +
    `${count(common.length)} cases.${omissions}`;
}

function sideBySideView() {
  const [first, second] = state.files;
  const title = heading('Side by side', element('span', 'chip', `A: ${first.name}`),
    element('span', 'chip', `B: ${second.name}`));
  const pairs = matchRows(first, second);
  if (pairs.length === 0) return [title, element('p', 'note', 'The two files have no planned layer in common.')];

  const both = key => pair => distinct(pair.map(row => row[key])).join(' → ');
  slots.pair = element('div', 'pair', pairCard(pairs[0]));
  return [
    title,
    element('p', 'conclusion', formatTotals(first, second)),
    cards(
      card('Pairs', 'Click one to compare its causes.', table(pairs, [
        {title: 'Layer', text: ([row]) => `${row.layer} ${designOf(row)}`},
        {title: 'Hardware', text: both('hardware')},
        {title: 'Strategy', text: pair => both('strategy')(pair) + (pair.every(isSound) ? '' : ' (failed)')},
        {title: 'A (µs)', value: ([row]) => microseconds(row.result)},
        {title: 'B (µs)', value: ([, row]) => microseconds(row.result)},
        {title: 'Speed-up', value: speedup, format: value => `${figure(value)}×`},
      ], {onPick: pair => fill('pair', () => pairCard(pair)), pageSize: 10})),
      slots.pair),
  ];
}
