// Joins the filters, the table, the chosen signal's panel and the keyboard.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const signals = toRows(data.signals);
const pages = new Map(Object.entries(data.pages));
const labels = new Labels(data.survey, signals);
const table = new SignalTable(byId("scroller"), tableColumns(labels, data.known), signals, showChosen);

function showChosen(row) {
  byId("count").textContent = `${whole(table.shown.length)} of ${whole(signals.length)} signals`;
  byId("chosen").hidden = !row;
  showLabels();
  if (!row) return;
  byId("name").textContent = `${row.target}, ${signalName(row)}`;
  const known = knownText(row) + (row.known_disposition && ` (${row.known_disposition})`);
  byId("facts").textContent = [
    row.period_days && `Epoch ${fixed(row.epoch, 4)} · ${row.n_transits} transits · q-value ${pValue(row.q_value === null ? null : Math.log10(row.q_value))}`,
    row.flags && `Flags: ${row.flags.replaceAll(",", ", ")}`,
    row.flags.includes("shared_ephemeris") && `Same ephemeris as ${row.shares_ephemeris_with}`,
    known && `Catalogues: ${known}`,
  ].filter(Boolean).join("\n");
  byId("note").value = labels.of(row).note;
  const page = pages.get(row.target);
  byId("signal-page").hidden = byId("star-page").hidden = !page;
  if (page) {
    byId("signal-page").href = byId("picture").src = `${page}-${row.period_days ? row.signal : "singles"}.png`;
    byId("star-page").href = `${page}.png`;
  }
}

function showLabels() {
  const { label } = labels.of(table.chosen);
  for (const button of byId("choices").children) button.setAttribute("aria-pressed", button.value === label);
  const state = labels.unsaved ? ", with changes not yet saved to a file" : "";
  byId("saved").textContent = `${whole(labels.entries.size)} labelled${state}`;
}

// A labelled row stays in view until the filters change, so that a slip can be put right.
function change(values, step = 0) {
  if (!table.chosen) return;
  labels.change(table.chosen, values);
  table.choose(table.place + step);
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [kind, disposition, status, label] = ["kind", "disposition", "status", "label"].map((id) => byId(id).value);
  const ranges = [...document.querySelectorAll(".range")]
    .map((range) => [range.dataset.column, ...[...range.children].map((input) => input.valueAsNumber)])
    .filter(([, least, most]) => !(Number.isNaN(least) && Number.isNaN(most)));
  const text = (row) => [row.target, row.flags, row.known_name, ...Object.values(labels.of(row))].join(" ").toLowerCase();
  table.filter(
    (row) =>
      (!kind || kind === (row.period_days ? "periodic" : "single")) &&
      (!disposition || disposition === row.disposition) &&
      (!status || status === row.known_status) &&
      (!label || label === (labels.of(row).label || "-")) &&
      ranges.every(([key, least, most]) => row[key] !== null && !(row[key] < least || row[key] > most)) &&
      words.every((word) => text(row).includes(word)),
  );
}

function say(text, isError = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("error", isError);
}

function saveLabels() {
  // The mark at the start makes spreadsheets read it as UTF-8.
  const file = new Blob(["\ufeff", labels.toCsv()], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  labels.store(false);
  showLabels();
  say("");
}

async function loadLabels(file) {
  try {
    const rows = readLabels(await file.arrayBuffer());
    const conflicts = labels.conflicts(rows);
    if (conflicts && !confirm(`${file.name} differs from your labels on ${conflicts} signals. Replace them?`)) {
      return say(`${file.name} was not loaded.`);
    }
    const lacking = labels.add(rows);
    labels.store(labels.unsaved);
    applyFilters();
    const rest = lacking ? ` ${whole(lacking)} more match no signal here; they are kept, and saved with the rest.` : "";
    say(`Loaded ${whole(rows.length - lacking)} from ${file.name}.${rest}`, lacking > 0);
  } catch (error) {
    say(`Cannot load ${file.name}: ${error.message}.`, true);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("signals").hidden) return;
  if (event.target.matches("input, select")) {
    if (["Enter", "Escape"].includes(event.key)) table.scroller.focus();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button, a, [role=columnheader]")) return;
  const screen = Math.floor(table.scroller.clientHeight / ROW_HEIGHT) - 1;
  const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: screen, PageUp: -screen, End: Infinity, Home: -Infinity };
  const actions = {
    0: () => change({ label: "" }),
    n: () => byId("note").focus(),
    "/": () => byId("search").focus(),
    s: saveLabels,
    Enter: openPage,
  };
  if (event.key in steps) table.choose(table.place + steps[event.key]);
  else if (event.key in actions) actions[event.key]();
  else if (LABELS[event.key - 1]) change({ label: LABELS[event.key - 1] }, 1);
  else return;
  event.preventDefault();
}

function openPage() {
  if (pages.has(table.chosen?.target)) byId("signal-page").click();
}

function showView(name) {
  for (const view of document.querySelectorAll("main")) view.hidden = view.id !== name;
  for (const tab of document.querySelectorAll("nav button")) tab.setAttribute("aria-current", tab.dataset.view === name);
  const list = document.querySelector("#missed tbody");
  if (name === "missed" && !list.children.length) toRows(data.known).forEach((row) => list.append(missedRow(row)));
}

function missedRow(row) {
  const chance = row.chance === null ? "–" : `${whole(100 * row.chance)}%`;
  return element(
    "tr", {},
    ...[row.name, row.target, row.disposition].map((text) => element("td", {}, text)),
    element("td", { "data-value": row.outcome }, spaced(row.outcome)),
    ...[fixed(row.period_days, 4), whole(row.depth_ppm), chance].map((text) => element("td", { class: "number" }, text)),
  );
}

for (const name of new Set(data.signals.disposition)) byId("disposition").append(new Option(spaced(name), name));
for (const [place, name] of LABELS.entries()) {
  const button = element("button", { value: name }, `${place + 1} ${name}`);
  button.onclick = () => change({ label: labels.of(table.chosen).label === name ? "" : name });
  byId("choices").append(button);
  byId("label").append(new Option(name));
}
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => showView(tab.dataset.view);
table.scroller.classList.toggle("without-known", !data.known);
table.body.addEventListener("click", (event) => event.target.closest("[data-column=fold]") && openPage());
byId("filters").oninput = applyFilters;
byId("filters").onchange = (event) => event.target.matches("select") && table.scroller.focus();
byId("note").oninput = (event) => change({ note: event.target.value });
byId("save").onclick = saveLabels;
byId("load").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await loadLabels(target.files[0]);
  target.value = "";
};
document.onkeydown = onKey;
// Another tab has labelled something: without this, the next change here would undo it.
addEventListener("storage", ({ key }) => {
  if (key !== labels.key) return;
  labels.restore();
  table.choose(table.place);
});
addEventListener("beforeunload", (event) => labels.onlyInMemory && event.preventDefault());
applyFilters();
table.scroller.focus();
