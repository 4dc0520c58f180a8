// Holds a table of people, away from the page, and counts its equal rows. No person's row ever leaves this worker.

importScripts("vendor/papaparse.min.js", "vendor/read-excel-file.min.js");

// A column with more values than this holds names, numbers or dates, whose counts would be the rows themselves.
const MOST_VALUES = 60;
// Not 1.000, which may be one or a thousand.
const WHOLE_NUMBER = /^(\d+|\d{1,3}(,\d{3})+)(\.00?)?$/;

const END_OF_ZIP_DIRECTORY = 0x06054b50;

let sheets = [];

const asText = (cell) => (cell instanceof Date ? cell.toISOString().slice(0, 10) : String(cell ?? "").trim());

function textOf(file) {
  const text = new FileReaderSync().readAsText(file);
  // Excel on Windows saves CSV in its own code page.
  return text.includes("\ufffd") ? new FileReaderSync().readAsText(file, "windows-1252") : text;
}

function delimited(text) {
  if (text.includes("\0")) throw new Error("This is neither CSV nor .xlsx. Save it as one of those.");
  const { data, errors } = Papa.parse(text.replace(/^sep=.\r?\n/, "").replace(/\r\n?/g, "\n"), {
    skipEmptyLines: "greedy",
  });
  const quote = errors.find(({ type }) => type === "Quotes");
  if (quote) throw new Error(`Row ${quote.row + 1} has a stray quotation mark. Mend it, and open the table again.`);
  return [{ sheet: "", data }];
}

/** The workbook's reader does not say, so this looks in its sheets' XML, by way of the zip file's directory. */
async function hidesRows(file) {
  const bytes = await file.arrayBuffer();
  const view = new DataView(bytes);
  const short = (at) => view.getUint16(at, true);
  const long = (at) => view.getUint32(at, true);
  const entryLength = (at) => 46 + short(at + 28) + short(at + 30) + short(at + 32);
  let end = bytes.byteLength - 22;
  while (long(end) !== END_OF_ZIP_DIRECTORY) end -= 1;
  for (let entry = long(end + 16); entry < end; entry += entryLength(entry)) {
    const name = new TextDecoder().decode(bytes.slice(entry + 46, entry + 46 + short(entry + 28)));
    if (!name.startsWith("xl/worksheets/sheet")) continue;
    const header = long(entry + 42);
    const start = header + 30 + short(header + 26) + short(header + 28);
    const stored = file.slice(start, start + long(entry + 20)).stream();
    const isDeflated = short(entry + 10) !== 0;
    const content = isDeflated ? stored.pipeThrough(new DecompressionStream("deflate-raw")) : stored;
    const xml = await new Response(content).text();
    if (/<row [^>]*hidden="(1|true)"/.test(xml)) return true;
  }
  return false;
}

const widthOf = (row) => row.findLastIndex(Boolean) + 1;

/** The header is the first row that is as wide as the table. A title or a date above it is narrower. */
function tableOf({ sheet, data }) {
  const filled = data.map((row) => row.map(asText)).filter((row) => row.some(Boolean));
  const widths = filled
    .slice(0, 100)
    .map(widthOf)
    .sort((one, other) => one - other);
  const width = widths[Math.floor(0.9 * (widths.length - 1))];
  const [header = [], ...rows] = filled.slice(filled.findIndex((row) => widthOf(row) >= Math.max(width, 2)));
  const wide = rows.findIndex((row) => widthOf(row) > header.length);
  if (wide >= 0) {
    throw new Error(
      `Row ${wide + 1} below the header has more cells than the header. Mend it, or save the table as .xlsx.`,
    );
  }
  const isRepeatedHeader = (row) => row.every((cell, at) => cell === header[at]);
  return {
    name: sheet,
    titles: header.map((title, at) => title || `Column ${at + 1}`),
    rows: rows.filter((row) => !isRepeatedHeader(row)),
    shortRows: rows.filter((row) => row.length < widthOf(header)).length,
  };
}

function timesByValue(rows, column) {
  const times = new Map();
  for (const row of rows) times.set(row[column] ?? "", (times.get(row[column] ?? "") ?? 0) + 1);
  return times;
}

/** Facts of a column that hold none of its cells. */
function profileOf(rows, column) {
  const filled = [...timesByValue(rows, column)].filter(([value]) => value);
  const sum = (term) => filled.reduce((total, [, times]) => total + term(times), 0);
  return {
    couldCount:
      filled.every(([value]) => /^\d[\d,. ]*$/.test(value)) && filled.some(([value]) => !/^[01](\.0+)?$/.test(value)),
    // A few duplicates do no harm.
    recurs: filled.length > 3 && sum((times) => times ** 2) > 1.05 * sum((times) => times),
  };
}

/** Facts of a column whose values are too many to be groups or outcomes. */
function crowding(rows, column, people) {
  const values = [...timesByValue(rows, column).keys()];
  const isMostlyUnique = values.length > 3 && 2 * values.length > people;
  if (values.length <= MOST_VALUES && !isMostlyUnique) return null;
  const numbers = values.filter((value) => /^\W*\d[\d,. ]*\W*$/.test(value));
  return { column, kinds: values.length, areNumbers: 2 * numbers.length > values.length };
}

/** The people of one row. Where its outcome is a number of people, the last value says which they are. */
function cellsOf(row, rowNumber, { titles, attributes, outcome, headCount, isEvents }) {
  const complaint = (words) => new Error(`Row ${rowNumber} below the header: ${words}`);
  const peopleIn = (column) => {
    if (!WHOLE_NUMBER.test(row[column] ?? "")) {
      throw complaint(`“${titles[column]}” must be a whole number of people, such as 1200.`);
    }
    return Number(row[column].replaceAll(",", ""));
  };
  const labels = attributes.map((column) => row[column] ?? "");
  const cell = (value, count) => ({ values: [...labels, value], count });
  const people = headCount === null ? 1 : peopleIn(headCount);
  if (!isEvents) return [cell(row[outcome] ?? "", people)];
  if (!row[outcome]) return [cell("omitted", people)];
  const selected = peopleIn(outcome);
  if (selected > people) {
    throw complaint(`“${titles[outcome]}” is more than “${titles[headCount]}”. Are the two swapped?`);
  }
  return [cell("selected", selected), cell("other", people - selected)];
}

function addedUp(cells) {
  const sums = new Map();
  for (const { values, count } of cells) {
    const key = JSON.stringify(values);
    if (!sums.has(key)) sums.set(key, { values, count: 0, lines: 0, largest: 0 });
    const sum = sums.get(key);
    sum.count += count;
    sum.lines += 1;
    sum.largest = Math.max(sum.largest, count);
  }
  return [...sums.values()];
}

/** A total over a column that was not chosen shows as one line that holds half of each count. */
function holdsTotals(counted) {
  const telling = counted.filter(({ lines, count }) => lines > 2 && count >= 20);
  const halved = telling.filter(({ largest, count }) => 2 * largest === count);
  return telling.length > 1 && 2 * halved.length > telling.length;
}

const TASKS = {
  async open({ file }) {
    const isWorkbook = (await file.slice(0, 2).text()) === "PK";
    const unreadable = () =>
      Promise.reject(new Error("This workbook can't be read. Save it again as .xlsx, or as CSV."));
    const found = isWorkbook ? await readXlsxFile(file).catch(unreadable) : delimited(textOf(file));
    sheets = found.map(tableOf).filter(({ titles, rows }) => titles.length > 1 && rows.length);
    if (!sheets.length) {
      throw new Error(
        "This holds no table. It needs a header, with a column for an attribute and one for the outcome.",
      );
    }
    const hasHiddenRows = isWorkbook && (await hidesRows(file).catch(unreadable));
    return sheets.map(({ rows, ...facts }) => ({
      ...facts,
      hasHiddenRows,
      size: rows.length,
      profiles: facts.titles.map((_, column) => profileOf(rows, column)),
    }));
  },

  /** For a table of counts. */
  text: ({ sheet }) => Papa.unparse([sheets[sheet].titles, ...sheets[sheet].rows], { newline: "\n", delimiter: "\t" }),

  /** Each distinct row of the attributes and the outcome, with its number of people. */
  count({ sheet, choice }) {
    const { rows } = sheets[sheet];
    const cells = rows.flatMap((row, at) => cellsOf(row, at + 1, choice));
    const people = cells.reduce((total, { count }) => total + count, 0);
    const labelColumns = choice.isEvents ? choice.attributes : [...choice.attributes, choice.outcome];
    const crowded = labelColumns.map((column) => crowding(rows, column, people)).find(Boolean);
    if (crowded) return { crowded };
    const counted = addedUp(cells);
    return { rows: counted, hasTotals: holdsTotals(counted) };
  },
};

onmessage = async ({ data, ports: [port] }) => {
  try {
    port.postMessage({ result: await TASKS[data.task](data) });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
};
