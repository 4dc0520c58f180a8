// Holds a table of people, away from the page, and counts its equal rows. No row ever leaves this worker.

importScripts("vendor/papaparse.min.js", "vendor/read-excel-file.min.js");

// A column with more values than this holds names, numbers or dates, whose counts would be the rows themselves.
const MOST_VALUES = 60;

let sheets = [];

const asText = (cell) => (cell instanceof Date ? cell.toISOString().slice(0, 10) : String(cell ?? "").trim());

function textOf(file) {
  const text = new FileReaderSync().readAsText(file);
  // Excel on Windows saves CSV in its own code page.
  return text.includes("\ufffd") ? new FileReaderSync().readAsText(file, "windows-1252") : text;
}

function delimited(text) {
  if (text.includes("\0")) throw new Error("This is neither CSV nor .xlsx. Save it as one of those.");
  const { data, errors } = Papa.parse(text.replace(/^sep=.\r?\n/, "").replace(/\r\n?/g, "\n"), { skipEmptyLines: "greedy" });
  const quote = errors.find(({ type }) => type === "Quotes");
  if (quote) throw new Error(`Row ${quote.row + 1} has a stray quotation mark. Mend it, and open the table again.`);
  return [{ sheet: "", data }];
}

/** A title above the header fills only one cell. */
function tableOf({ sheet, data }) {
  const filled = data.map((row) => row.map(asText)).filter((row) => row.some(Boolean));
  const [titles = [], ...rows] = filled.slice(Math.max(filled.findIndex((row) => row.filter(Boolean).length > 1), 0));
  const wide = rows.findIndex((row) => row.slice(titles.length).some(Boolean));
  if (wide >= 0) throw new Error(`Row ${wide + 1} below the header has more cells than the header. Mend it, or save the table as .xlsx.`);
  return { name: sheet, titles: titles.map((title, at) => title || `Column ${at + 1}`), rows };
}

const TASKS = {
  async open({ file }) {
    const isWorkbook = (await file.slice(0, 2).text()) === "PK";
    const unreadable = () => Promise.reject(new Error("This workbook can't be read. Save it again as .xlsx, or as CSV."));
    const found = isWorkbook ? await readXlsxFile(file).catch(unreadable) : delimited(textOf(file));
    sheets = found.map(tableOf).filter(({ titles, rows }) => titles.length > 1 && rows.length);
    if (!sheets.length) throw new Error("This holds no table. It needs a header, with a column for an attribute and one for the outcome.");
    return sheets.map(({ name, titles, rows }) => ({ name, titles, size: rows.length }));
  },

  count({ sheet, columns }) {
    const { titles, rows } = sheets[sheet];
    for (const column of columns) {
      const { size } = new Set(rows.map((row) => row[column] ?? ""));
      if (size > MOST_VALUES || (size > 3 && 2 * size > rows.length)) {
        throw new Error(`“${titles[column]}” has ${size.toLocaleString("en-US")} different values, so it holds neither groups nor a yes or no. Choose another column.`);
      }
    }
    const counts = new Map();
    for (const row of rows) {
      const key = JSON.stringify(columns.map((column) => row[column] ?? ""));
      counts.set(key, (counts.get(key) ?? 0) + 1);
    }
    return [...counts].map(([key, count]) => ({ values: JSON.parse(key), count }));
  },
};

onmessage = async ({ data, ports: [port] }) => {
  try {
    port.postMessage({ result: await TASKS[data.task](data) });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
};
