// Elements and number formats. Text from a results file only ever becomes a text node.

const wholeNumbers = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const threeDigits = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});
const compactNumbers = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});

const count = value => wholeNumbers.format(value);
const percent = share => `${(100 * share).toFixed(1)}%`;
const shortened = (text, length = 28) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function figure(value) {
  if (!Number.isFinite(value)) return '';
  if (value !== 0 && Math.abs(value) < 1e-2) return value.toExponential(1);
  return Math.abs(value) >= 100 ? count(value) : threeDigits.format(value);
}

const tickText = value => (Math.abs(value) >= 1e3 ? compactNumbers.format(value) : figure(value));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(text, onClick) {
  const made = element('button', '', text);
  made.addEventListener('click', onClick);
  return made;
}

// `choices` are [value, text] pairs.
function selector(label, choices, current, onChange) {
  const select = element('select', '');
  for (const [value, text] of choices) select.add(new Option(text, '', false, value === current));
  select.addEventListener('change', () => onChange(choices[select.selectedIndex][0]));
  return element('label', '', label, select);
}

const heading = (title, ...controls) => element('div', 'heading', element('h2', '', title), ...controls);
const cards = (...children) => element('div', 'cards', ...children);
const statusBadge = status => element('span', `status ${status}`, status);

function card(title, hint, ...children) {
  return element('div', 'card', element('h3', '', title), hint && element('p', 'muted', hint), ...children);
}

function wideCard(...parts) {
  const made = card(...parts);
  made.classList.add('wide');
  return made;
}

// A column is {title, text} or, for numbers, {title, value, format}. A click on a title sorts.
function table(items, columns, {onPick, picked, pageSize = 15} = {}) {
  const shown = [...items];
  const body = element('tbody', '');
  const pager = element('div', 'pager');
  const cell = (item, column) => (column.value
    ? element('td', 'number', Number.isFinite(column.value(item)) && (column.format || figure)(column.value(item)))
    : element('td', '', column.text(item)));
  const line = item => {
    const made = element('tr', item === picked ? 'picked' : '', ...columns.map(column => cell(item, column)));
    if (!onPick) return made;
    made.tabIndex = 0;
    made.addEventListener('click', () => onPick(item));
    made.addEventListener('keydown', event => event.key === 'Enter' && onPick(item));
    return made;
  };
  const showFrom = first => {
    const end = Math.min(first + pageSize, shown.length);
    body.replaceChildren(...shown.slice(first, end).map(line));
    if (shown.length <= pageSize) return;
    pager.replaceChildren(`${count(first + 1)}–${count(end)} of ${count(shown.length)}`,
      button('Previous', () => showFrom(Math.max(0, first - pageSize))),
      button('Next', () => showFrom(end < shown.length ? end : first)));
  };
  const titles = columns.map(column => {
    const title = element('th', column.value ? 'number' : '', column.title);
    let direction = -1;
    title.addEventListener('click', () => {
      sortByColumn(shown, column, (direction = -direction));
      showFrom(0);
    });
    return title;
  });
  showFrom(0);
  return element('div', 'table', element('table', '', element('thead', '', element('tr', '', ...titles)), body), pager);
}

function sortByColumn(items, column, direction) {
  const collator = new Intl.Collator('en', {numeric: true});
  const textOf = shown => (shown instanceof Node ? shown.textContent : shown || '');
  const numberOf = value => (Number.isFinite(value) ? value : direction * Number.MAX_VALUE);
  const keys = new Map(items.map(item =>
    [item, column.value ? numberOf(column.value(item)) : textOf(column.text(item))]));
  const compare = column.value ? (left, right) => left - right : collator.compare;
  items.sort((left, right) => direction * compare(keys.get(left), keys.get(right)));
}

function keyValueTable(values) {
  return table(Object.entries(values), [
    {title: 'Name', text: ([name]) => name},
    {title: 'Value', text: ([, value]) => (typeof value === 'number' ? figure(value) : value)},
  ], {pageSize: 100});
}

// Columns for rows: one for each metric that some row has.
function metricColumns(rows, names) {
  const valueOf = metric => row => (isPlanned(row) ? metric.of(row.result) : NaN);
  return names.map(name => ({title: metrics[name].label, value: valueOf(metrics[name])}))
    .filter(column => rows.some(row => Number.isFinite(column.value(row))));
}
