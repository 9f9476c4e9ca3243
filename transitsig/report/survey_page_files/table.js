// The table of signals. Only the rows in view exist, so its length costs next to nothing.
// Text from the data enters the page as text nodes and attribute values, never as markup.

const ROW_HEIGHT = 50;

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function toRows(columns) {
  const names = Object.keys(columns);
  return columns.target.map((_, place) => {
    const row = { rank: place + 1 };
    for (const name of names) row[name] = columns[name][place];
    return row;
  });
}

const spaced = (text) => text.replaceAll("_", " ");
const fixed = (value, decimals) => (value === null ? "–" : value.toFixed(decimals));
const whole = (value) => (value === null ? "–" : Math.round(value).toLocaleString("en"));
const signalName = (row) => (row.period_days ? `signal ${row.signal}` : `single at ${fixed(row.epoch, 2)}`);

function pValue(log10) {
  if (log10 === null) return "–";
  if (log10 < -99) return "<1e-99";
  return log10 < -3 ? (10 ** log10).toExponential(1) : (10 ** log10).toPrecision(2);
}

function knownText(row) {
  const ratio = row.known_period_ratio;
  const multiple = ratio && ratio !== 1 ? `${ratio} × ` : "";
  const neighbour = row.known_neighbour_arcsec ? `, ${whole(row.known_neighbour_arcsec)}″ away` : "";
  if (row.known_name) return multiple + row.known_name + neighbour;
  return row.known_on_star ? `star has ${row.known_on_star} known` : "";
}

// Each character is one bin of the fold: a level from 0 to 63 above "?", or a space for no data.
function thumbnail(curve) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const dot = (letter, place) =>
    letter === " " ? "" : `M${2 + (120 * place) / (curve.length - 1)} ${39 - (36 * (letter.charCodeAt() - 63)) / 63}h0`;
  path.setAttribute("d", [...curve].map(dot).join(""));
  svg.append(path);
  return svg;
}

function tableColumns(labels, withKnown) {
  const number = (key, title, unit, show) => ({ key, title, unit, style: "number", cell: (row) => [show(row[key])] });
  const twoLines = (value, text, below) => [
    element("span", { "data-value": value }, text), element("small", { title: below }, below),
  ];
  return [
    { ...number("rank", "#", "", String), style: "number rank" },
    { title: "Fold", unit: "±2 durations", cell: (row) => [thumbnail(row.curve)] },
    { key: "target", title: "Star", cell: (row) => twoLines("", row.target, signalName(row)) },
    number("period_days", "Period", "days", (value) => fixed(value, value < 100 ? 4 : 3)),
    number("duration_hours", "Length", "hours", (value) => fixed(value, 1)),
    number("depth_ppm", "Depth", "ppm", whole),
    number("planet_radius_earth", "Radius", "Earth", (value) => fixed(value, 1)),
    number("snr", "SNR", "", (value) => fixed(value, value < 100 ? 1 : 0)),
    number("log10_p_value", "p-value", "", pValue),
    number("magnitude", "Mag", "", (value) => fixed(value, 1)),
    {
      key: "disposition", title: "Disposition", unit: "flags",
      cell: (row) => twoLines(row.disposition, spaced(row.disposition), row.flags.replaceAll(",", ", ")),
    },
    withKnown && {
      key: "known_status", title: "Known", cell: (row) => twoLines(row.known_status, row.known_status, knownText(row)),
    },
    {
      key: "label", title: "Label", value: (row) => labels.of(row).label || null,
      cell: (row) => twoLines(labels.of(row).label, labels.of(row).label, labels.of(row).note),
    },
  ].filter(Boolean);
}

class SignalTable {
  constructor(scroller, columns, all, onChoose) {
    Object.assign(this, { scroller, columns, sorted: [...all], shown: [], place: 0, onChoose });
    [this.head, this.body] = scroller.children;
    this.keep = () => true;
    for (const column of columns) {
      const attributes = { role: "columnheader", class: column.style ?? "", "data-column": column.key ?? "" };
      const header = element("div", attributes, column.title, element("small", {}, column.unit || "\u00a0"));
      if (column.key) {
        header.tabIndex = 0;
        header.onclick = () => this.sort(column, header);
        header.onkeydown = (event) => event.key === "Enter" && header.click();
      }
      this.head.append(header);
    }
    scroller.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(scroller);
  }

  get chosen() {
    return this.shown[this.place];
  }

  // Blanks come last either way, and ties keep their rank.
  sort(column, header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of this.head.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const value = column.value ?? ((row) => row[column.key]);
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    this.sorted.sort((one, other) => {
      const [a, b] = [value(one), value(other)];
      if (a === null || b === null) return (a === null) - (b === null) || one.rank - other.rank;
      return sign * (typeof a === "string" ? byName(a, b) : a - b) || one.rank - other.rank;
    });
    this.filter(this.keep);
    this.scroller.focus();
  }

  filter(keep) {
    this.keep = keep;
    this.shown = this.sorted.filter(keep);
    this.body.style.height = `${ROW_HEIGHT * this.shown.length}px`;
    this.choose(0);
  }

  choose(place) {
    this.place = Math.max(0, Math.min(place, this.shown.length - 1));
    const top = ROW_HEIGHT * this.place;
    const room = this.scroller.clientHeight - this.head.offsetHeight - ROW_HEIGHT;
    this.scroller.scrollTop = Math.min(top, Math.max(this.scroller.scrollTop, top - room));
    this.draw();
    this.onChoose(this.chosen);
  }

  draw() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - 5);
    const count = Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 10;
    this.body.replaceChildren(...this.shown.slice(first, first + count).map((row, step) => this.row(row, first + step)));
  }

  row(signal, place) {
    const cells = this.columns.map((column) =>
      element("div", { role: "cell", class: column.style ?? "", "data-column": column.key ?? "fold" }, ...column.cell(signal)),
    );
    const row = element("div", { role: "row", class: "row", "aria-selected": place === this.place }, ...cells);
    row.style.cssText = `top: ${ROW_HEIGHT * place}px; height: ${ROW_HEIGHT}px`;
    row.onclick = () => this.choose(place);
    return row;
  }
}
