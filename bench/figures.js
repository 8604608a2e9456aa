export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (values) => sum(values) / values.length;
export const percentile = (values, rank) =>
  values.toSorted((a, b) => a - b)[Math.ceil((rank / 100) * values.length) - 1];

/** Prints a Markdown table, with numbers to three significant digits. */
export function printTable(title, head, rows) {
  const text = (cell) =>
    typeof cell === 'number' ? (Number.isNaN(cell) ? '' : String(Number(cell.toPrecision(3)))) : (cell ?? '');
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => cells.map(text));
  const widths = head.map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  const pad = (cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]));
  console.log(`### ${title}\n\n${lines.map((cells) => `| ${cells.map(pad).join(' | ')} |`).join('\n')}\n`);
}

/** The entries of `all` that were asked for by name, or every one. */
export function chosen(all, names) {
  const stranger = names.find((name) => !(name in all));
  if (stranger) throw new Error(`nothing is named "${stranger}"; there are: ${Object.keys(all).join(', ')}`);
  return names.length > 0 ? names : Object.keys(all);
}
