// A person's labels: kept by the browser as they are made, and saved and loaded as CSV.

const LABELS = ["planet", "binary", "variable", "artifact", "unsure"];
const LABEL_COLUMNS = ["target", "signal", "period_days", "epoch", "label", "note"];
// A spreadsheet would run such a cell as a formula, so it is saved behind an apostrophe.
const ACTIVE = /^'*\s*[=+\-@#]/;

class Labels {
  constructor(survey, signals) {
    this.key = `transitsig labels ${survey}`;
    this.stars = Map.groupBy(signals, (signal) => signal.target);
    this.entries = new Map(); // by signal
    this.unmatched = []; // of signals that this catalogue lacks; they are saved again
    this.restore();
  }

  restore() {
    const stored = JSON.parse(this.storage()?.getItem(this.key) ?? "null");
    this.entries.clear();
    this.unmatched = [];
    this.add(stored?.rows ?? []);
    this.unsaved = stored?.unsaved ?? false;
  }

  storage() {
    try {
      return localStorage;
    } catch {
      return null; // the browser's settings forbid it
    }
  }

  store(unsaved) {
    this.unsaved = unsaved;
    try {
      this.storage().setItem(this.key, JSON.stringify({ rows: this.rows(), unsaved }));
      this.onlyInMemory = false;
    } catch {
      this.onlyInMemory = unsaved;
    }
  }

  of(signal) {
    return this.entries.get(signal) ?? { label: "", note: "" };
  }

  change(signal, values) {
    const entry = { ...this.of(signal), ...values };
    if (entry.label || entry.note) this.entries.set(signal, entry);
    else this.entries.delete(signal);
    this.store(true);
  }

  rows() {
    const own = [...this.entries].map(([{ target, signal, period_days, epoch }, entry]) => ({
      target, signal, period_days, epoch, ...entry,
    }));
    return [...own, ...this.unmatched];
  }

  // Another run may number a star's signals otherwise, so the period or the time decides.
  find(row) {
    const distance = (signal) => {
      if (row.period_days) return Math.abs(signal.period_days / row.period_days - 1) / 0.005;
      if (row.epoch === null || /^\d+$/.test(row.signal)) return signal.signal === row.signal ? 0 : 2;
      return signal.period_days ? 2 : Math.abs(signal.epoch - row.epoch) / 0.1;
    };
    const near = (this.stars.get(row.target) ?? []).filter((signal) => distance(signal) < 1);
    return near.find((signal) => signal.signal === row.signal) ?? near[0];
  }

  conflicts(rows) {
    return rows.filter((row) => {
      const held = this.of(this.find(row));
      return ["label", "note"].some((name) => held[name] && row[name] && held[name] !== row[name]);
    }).length;
  }

  // Returns how many of the rows match no signal.
  add(rows) {
    const unmatched = new Map(this.unmatched.map((row) => [JSON.stringify(row), row]));
    let lacking = 0;
    for (const row of rows) {
      const signal = this.find(row);
      const held = this.of(signal);
      if (signal) this.entries.set(signal, { label: row.label || held.label, note: row.note || held.note });
      else unmatched.set(JSON.stringify(row), row);
      lacking += !signal;
    }
    this.unmatched = [...unmatched.values()];
    return lacking;
  }

  toCsv() {
    const cell = (value) =>
      typeof value === "string" ? `"${(ACTIVE.test(value) ? "'" : "") + value.replaceAll('"', '""')}"` : (value ?? "");
    const lines = this.rows().map((row) => LABEL_COLUMNS.map((name) => cell(row[name])).join(","));
    return [LABEL_COLUMNS.join(","), ...lines, ""].join("\n");
  }
}

function splitCsv(text, delimiter) {
  const cell = new RegExp(` *(?:"((?:[^"]|"")*)" *|([^${delimiter}\\n]*))([${delimiter}\\n]|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain.trim());
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

function readLabels(bytes) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new Error("it is not UTF-8 text; save it as UTF-8 CSV");
  }
  const heading = (cell) => cell.trim().toLowerCase().replace(/[\s-]+/g, "_");
  const isHeader = (cells) => ["target", "label"].every((name) => cells.map(heading).includes(name));
  const table = [...",;\t|"].map((mark) => splitCsv(text, mark)).find((rows) => rows.some(isHeader));
  if (!table) throw new Error("it needs the columns target and label, set apart by commas");
  const start = table.findIndex(isHeader);
  const names = table[start].map(heading);
  const rows = [];
  for (const [place, cells] of table.entries()) {
    if (place <= start || isHeader(cells)) continue;
    if (cells.slice(names.length).some(Boolean)) {
      throw new Error(`row ${place + 1} has ${cells.length} cells under ${names.length} headings`);
    }
    const words = (name) => {
      const value = cells[names.indexOf(name)] ?? "";
      return value.startsWith("'") && ACTIVE.test(value) ? value.slice(1) : value;
    };
    const number = (name) => {
      const written = words(name).trim();
      if (/^(|-+|n\/?a|#n\/a|nan|null|none)$/i.test(written)) return null;
      const value = Number(written.replace(/^([^.,]*),([^.,]*)$/, "$1.$2"));
      if (Number.isNaN(value)) throw new Error(`row ${place + 1}: ${name} "${written}" is not a number`);
      return value;
    };
    const written = words("label").trim();
    const label = LABELS.includes(written.toLowerCase()) ? written.toLowerCase() : written;
    if (label || words("note")) {
      rows.push({
        target: words("target"), signal: words("signal"), period_days: number("period_days"),
        epoch: number("epoch"), label, note: words("note"),
      });
    }
  }
  return rows;
}
