// Counts pasted from a spreadsheet or a SQL client, as a population's rows.

const FORMS = [
  ["tp", "fp", "fn", "tn"],
  ["count", "sum_g", "sum_gg", "sum_h", "sum_hh", "sum_gh"],
  ["count", "sum_g", "sum_gg"],
  ["count", "events"],
];
const DELIMITERS = ["\t", "│", "|", ";", ","];
// Rules and footers that SQL clients draw, and the line of column types under DuckDB's header.
const DECORATION = /^[\s\-+=|:─-╿]*$|^\s*\(\d+ rows?\)\s*$|^[\s│]*varchar(\[\])?\s*│/i;
const NO_REPORT = /^(|null|\[null\]|<null>|\(null\)|\\N)$/i;

function split(text, delimiter) {
  const cells = [""];
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    if (quoted && text.startsWith('""', at)) cells[cells.length - 1] += text[at++];
    else if (text[at] === '"' && (quoted || !cells.at(-1).trim())) quoted = !quoted;
    else if (text[at] === delimiter && !quoted) cells.push("");
    else cells[cells.length - 1] += text[at];
  }
  return cells.map((cell) => cell.trim());
}

function findHeader(lines) {
  for (const [at, text] of lines.entries()) {
    for (const delimiter of DELIMITERS) {
      const titles = split(text.toLowerCase(), delimiter);
      const fields = FORMS.find((form) => form.every((field) => titles.includes(field)));
      if (fields) return { at, delimiter, titles, fields };
    }
  }
  throw new Error("Start with a header: a name, then tp, fp, fn, tn; or count, events; or count, sum_g, sum_gg.");
}

function number(text, field, line) {
  const refuse = (why) => {
    throw new Error(`Line ${line}: ${field} is “${text}”, which ${why}.`);
  };
  const isCount = !field.startsWith("sum_");
  if (/^[1-9]\d{0,2}([,.'’\s]\d{3})+$/.test(text)) {
    const unclear = isCount ? /^\d+\.000$/.test(text) : /^\d+,\d+$/.test(text);
    if (unclear) refuse("could be a decimal or thousands; write it without a separator, or with a decimal point");
    if (isCount || !/^\d+\.\d+$/.test(text)) return Number(text.replace(/\D/g, ""));
  }
  const plain = /^[1-9]\d{0,2}(,\d{3})+\.\d+$/.test(text) ? text.replaceAll(",", "") : text.replace(",", ".");
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain)) refuse("is not a number");
  // A spreadsheet shows a large count as 1.23E+08, and copies it without its other digits.
  if (isCount && /e/i.test(plain)) refuse("may have lost digits; format the cells as plain numbers");
  return Number(plain);
}

export function parseCounts(text) {
  const lines = text.replace(/^\uFEFF/, "").split(/\r\n|\r|\n/);
  const { at, delimiter, titles, fields } = findHeader(lines);
  const numeric = [...fields, ...titles.filter((title) => title.endsWith("_rows") || (title.startsWith("sum_") && !fields.includes(title)))];
  const repeated = numeric.find((field) => titles.indexOf(field) !== titles.lastIndexOf(field));
  if (repeated) throw new Error(`The header has ${repeated} twice.`);
  const others = titles.filter((title) => title && !numeric.includes(title));
  const label = others.find((title) => title === "name" || title === "group") ?? (others.length === 1 ? others[0] : null);
  if (label === null) throw new Error("Call the column that holds the groups “name”.");

  const groups = [];
  const sourceLines = [];
  const unclear = [];
  let hasDecimals = false;
  for (const [index, content] of lines.entries()) {
    if (index <= at || DECORATION.test(content)) continue;
    const cells = split(content, delimiter);
    if (!cells.some(Boolean)) continue;
    if (cells.slice(titles.length).some(Boolean)) throw new Error(`Line ${index + 1} has more cells than the header.`);
    const name = cells[titles.indexOf(label)] ?? "";
    if (/^(grand )?total$/i.test(name)) throw new Error(`Line ${index + 1} is a total, not a group. Remove it.`);
    const { events, ...sums } = Object.fromEntries(numeric.map((field) => [field, number(cells[titles.indexOf(field)] ?? "", field, index + 1)]));
    for (const field of numeric.filter((title) => title.startsWith("sum_"))) {
      const cell = cells[titles.indexOf(field)];
      if (/^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(cell)) unclear.push(`Line ${index + 1}: “${cell}”`);
      else hasDecimals ||= /^[^.]*\.\d*$/.test(cell);
    }
    groups.push({ name: NO_REPORT.test(name) ? null : name, ...sums, ...(events !== undefined && { sum_g: events, sum_gg: events }) });
    sourceLines.push(index + 1);
  }
  if (!groups.length) throw new Error("Add a line for each group below the header.");
  if (unclear.length && !hasDecimals) throw new Error(`${unclear[0]} could be a decimal or thousands; write it without a separator, or with another digit.`);
  if (fields.includes("tp")) return { type: "confusion_counts", groups, sourceLines };
  const binary = groups.every((row) => row.sum_gg === (row.sum_gh ?? row.sum_g));
  return { type: "moments", binary, groups, sourceLines };
}
