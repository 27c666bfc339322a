// Asks the agent for page.json every few seconds, and shows it.

import { count, duration, html, patch, plural, rough, size } from "./format.js";
import { plot } from "./plot.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 5000;
const FIRST_TABLES = 50;
const FIRST_COPIES = 6;
const FIRST_NAMES = 10;
const MIN_SPAN_S = 30;
const PURGE_WARNING_S = 6 * 3600;
const STATES = ["failed", "copying", "streaming", "dropped"];
const PHASES = {
  locked_out: "waiting for a lock",
  publishing: "publishing",
  loading: "loading",
  waiting: "waiting to start",
};

const view = { scale: 0, state: "all", everyTable: false };
let data = null;
let heardAt = 0;

const byId = (id) => document.getElementById(id);
const tables = () => data.status?.tables ?? [];
const inState = (state) => tables().filter((table) => table.state === state);
const pill = (state) => html("span", { class: `pill ${state}` }, state);
const quiet = (...text) => html("p", { class: "quiet" }, text);
const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
const button = (value, chosen, text) => html("button", { value, "aria-pressed": value === chosen }, text);

function showTitle() {
  const { stream, status, agent, diagnosis } = data;
  document.title = `${diagnosis?.ok === false ? "(!) " : ""}${stream} · tailrace`;
  patch(
    byId("title"),
    html("img", { src: "icon.svg", alt: "tailrace" }),
    html("h1", {}, stream),
    pill(data.current ? status.state : "unknown"),
    html("span", { class: "quiet" }, agent.state === "stuck" ? `Stuck: ${agent.text}.` : `This agent is ${agent.text}.`),
  );
}

function names(label, all) {
  const rest = all.length > FIRST_NAMES ? ` and ${count(all.length - FIRST_NAMES)} more` : "";
  return all.length && html("p", {}, html("b", {}, label), all.slice(0, FIRST_NAMES).join(", "), rest);
}

function showDiagnosis() {
  const found = data.diagnosis;
  if (!found || (found.ok && !data.current))
    return patch(byId("diagnosis"), html("div", { class: "card" }, "Reading the stream's state…"));
  const tone = found.ok ? "good" : ["paused", "behind"].includes(found.check) ? "warn" : "bad";
  patch(
    byId("diagnosis"),
    html(
      "div",
      { class: `card ${tone}` },
      html("h2", {}, found.summary),
      found.detail && html("p", {}, found.detail),
      found.fix && html("p", {}, html("b", {}, `Fix, at the ${found.where}: `), found.fix),
      names("Tables: ", found.tables),
      names("Views affected: ", found.views),
    ),
  );
}

function purge(log) {
  if (log?.state === "gone") return ["purged", "the stream has a gap", "bad"];
  if (log?.state !== "kept") return ["unknown", log ? "the source does not tell" : "not asked yet"];
  const backlog = log.backlog_bytes !== null && `${size(log.backlog_bytes)} still to read`;
  if (!log.expires) return ["no expiry", backlog];
  const soon = log.purge_seconds !== null && log.purge_seconds < PURGE_WARNING_S;
  return [duration(log.purge_seconds), backlog, soon && "warn"];
}

function held(slot) {
  if (slot.state === "unknown") return ["unknown", slot.name];
  if (slot.state !== "kept") return [slot.state, "every table needs a new copy", "bad"];
  const limit = slot.safe_bytes === null ? slot.name : `${size(slot.safe_bytes)} more is safe`;
  return [size(slot.retained_bytes), slot.drop_at ? `to be dropped on ${slot.drop_at.slice(0, 10)}` : limit, slot.drop_at && "warn"];
}

function showFigures() {
  const { status, current, diagnosis } = data;
  const tile = (label, value, note, tone) =>
    html(
      "div",
      { class: `card ${tone || ""}` },
      html("dt", { class: "quiet" }, label),
      html("dd", { class: "value" }, value),
      html("dd", { class: "quiet" }, note),
    );
  const states = STATES.map((state) => inState(state).length && `${count(inState(state).length)}\u00a0${state}`);
  const late = status && (!current || diagnosis?.check === "behind");
  patch(
    byId("figures"),
    tile("Lag", duration(status?.lag_seconds ?? null), current || !status ? "behind the source" : "at most", late && "warn"),
    tile("Changes a second", current ? rough(status.changes_per_second ?? 0) : "unknown", status && `${count(status.changes)} in all`),
    tile("Tables", status ? count(tables().length) : "unknown", states.filter(Boolean).join(", "), inState("failed").length && "bad"),
    status?.slot ? tile("WAL in the slot", ...held(status.slot)) : tile("Log kept for", ...purge(status?.log)),
  );
}

function copyRow({ name, reason, copy }) {
  const figures = joined(
    copy.phase === "loading" ? `${copy.percent}%` : PHASES[copy.phase],
    copy.rows > 0 && `${rough(copy.rows)} of about ${rough(copy.expected_rows)} rows`,
    copy.phase === "loading" && [
      copy.rows_per_second > 0 && `${rough(copy.rows_per_second)} rows/s`,
      copy.seconds_left !== null && `${duration(Math.ceil(copy.seconds_left))} left`,
    ],
  );
  return html(
    "div",
    {},
    html("div", { class: "bar" }, html("span", { title: reason ?? "" }, name), quiet(figures)),
    html("progress", { max: 100, value: copy.percent, "aria-label": name }),
  );
}

function showCopies() {
  const rank = (table) => Object.keys(PHASES).indexOf(table.copy.phase);
  const copying = tables().filter((table) => table.copy).sort((a, b) => rank(a) - rank(b));
  const rest = copying.length - FIRST_COPIES;
  byId("copies").hidden = !copying.length;
  patch(
    byId("copies"),
    html("h2", {}, `Copying ${plural(copying.length, "table")}`),
    copying.slice(0, FIRST_COPIES).map(copyRow),
    rest > 0 && quiet(`and ${count(rest)} more`),
  );
}

function outputRows(output) {
  return [
    html(
      "tr",
      {},
      html("td", { class: "name" }, output.name),
      html("td", {}, pill(output.state)),
      html("td", { class: "number" }, duration(output.lag_seconds)),
      html("td", { class: "number wide", title: size(output.pending_bytes) }, count(output.pending_events)),
    ),
    output.error && html("tr", { class: "notes" }, html("td", { colspan: 4 }, html("p", { class: "error" }, output.error))),
  ];
}

function showDelivery() {
  const { journal, outputs } = data.status ?? {};
  byId("delivery").hidden = !journal;
  if (!journal) return;
  const figures = joined(`${size(journal.bytes)} of ${size(journal.max_bytes)}`, plural(journal.events, "event"));
  const heads = [["Output", ""], ["State", ""], ["Lag", "number"], ["Pending", "number wide"]];
  patch(
    byId("delivery"),
    html("div", { class: "bar" }, html("h2", {}, "Journal"), journal.full && pill("full"), quiet(figures)),
    outputs.length &&
      html(
        "table",
        {},
        html("thead", {}, html("tr", {}, heads.map(([text, kind]) => html("th", { class: kind }, text)))),
        html("tbody", {}, outputs.map(outputRows)),
      ),
  );
}

function series(points) {
  const column = (index, unit = 1) => points.map((point) => [point[0], point[index] === null ? null : point[index] / unit]);
  const peak = (index) => Math.max(0, ...points.map((point) => point[index]));
  const [unit, unitName] = peak(1) > 3 * 3600 ? [3600, "hours"] : peak(1) > 180 ? [60, "minutes"] : [1, "seconds"];
  const rate = (index) => `${rough(peak(index))}/s`;
  return [
    { title: "Lag", unit: unitName, tone: "busy", peak: duration(peak(1)), points: column(1, unit) },
    { title: "Applied", unit: "changes/s", tone: "good", peak: rate(2), points: column(2) },
    peak(3) && { title: "Copied", unit: "rows/s", tone: "copy", peak: rate(3), points: column(3) },
  ].filter(Boolean);
}

function showPlots() {
  const { seconds, points: kept } = data.timeline[view.scale];
  const points = kept.filter(([age]) => age <= seconds);
  const span = Math.max(MIN_SPAN_S, points[0]?.[0] ?? seconds);
  const all = series(points);
  const parent = byId("plots");
  patch(byId("scales"), data.timeline.map((scale, index) => button(index, view.scale, duration(scale.seconds))));
  // A figure's width is known only once all of them are in the grid.
  while (parent.children.length < all.length) parent.append(html("figure", {}));
  while (parent.children.length > all.length) parent.lastChild.remove();
  all.forEach((one, index) => {
    const figure = parent.children[index];
    const label = `${one.title}, in ${one.unit}`;
    figure.className = one.tone;
    patch(
      figure,
      html("figcaption", { class: "bar" }, html("span", {}, label), quiet(points.length ? `peak ${one.peak}` : "no history yet")),
      plot(one.points, { span, width: figure.clientWidth, now: heardAt, label }),
    );
  });
}

function tableRows(table) {
  const replaced = table.replaced_nuls + table.replaced_dates;
  const remarks = joined(
    table.reason && (table.copy || table.copies > 1) && `${table.copy ? "Copying" : "Last copied"} because ${table.reason}`,
    table.substitutes,
    replaced && `${plural(replaced, "value")} replaced`,
  );
  const notes = [table.error && html("p", { class: "error" }, table.error), remarks && quiet(remarks)];
  return [
    html(
      "tr",
      {},
      html("td", { class: "name", title: table.target ? `In the warehouse: ${table.target}` : "" }, table.name),
      html("td", {}, pill(table.state)),
      html("td", { class: "number" }, table.lag_seconds === null ? "–" : duration(table.lag_seconds)),
      html("td", { class: "number wide" }, count(table.copies)),
    ),
    notes.some(Boolean) && html("tr", { class: "notes" }, html("td", { colspan: 4 }, notes)),
  ];
}

function showTables() {
  const search = byId("search").value.trim().toLowerCase();
  const matching = STATES.filter((state) => ["all", state].includes(view.state))
    .flatMap(inState)
    .filter((table) => table.name.toLowerCase().includes(search));
  const shown = view.everyTable ? matching : matching.slice(0, FIRST_TABLES);
  const offered = STATES.filter((state) => state === view.state || inState(state).length);
  patch(
    byId("states"),
    button("all", view.state, "all"),
    offered.map((state) => button(state, view.state, `${state} ${count(inState(state).length)}`)),
  );
  patch(byId("tables"), shown.map(tableRows));
  byId("shown").textContent = `${count(shown.length)} of ${plural(tables().length, "table")}`;
  byId("more").hidden = shown.length === matching.length;
}

function showAbout() {
  const { agent, status } = data;
  patch(
    byId("about"),
    status?.position && html("p", {}, `Position ${status.position}`),
    html("p", {}, joined(
      `tailrace ${agent.version}`,
      `up ${duration(agent.uptime_seconds)}`,
      status?.agent && `the stream's agent is process ${status.agent.pid} on ${status.agent.host}`,
    )),
  );
}

function show() {
  if (!data) return;
  document.querySelector("main").hidden = false;
  for (const part of [showTitle, showDiagnosis, showFigures, showCopies, showDelivery, showPlots, showTables, showAbout]) part();
}

function showAlarm(answered) {
  let text = "";
  if (!answered) {
    text = "The agent does not answer.";
    if (data) text += ` This is what it last said, at ${new Date(heardAt).toLocaleString()}.`;
    document.title = `(no answer) ${data?.stream ?? ""} · tailrace`;
    byId("title").querySelector(".pill")?.replaceWith(pill("unknown"));
    byId("title").querySelector(".quiet")?.remove();
  } else if (data.status && !data.current) {
    text = `The agent cannot read the stream's state. These are ${duration(data.age_seconds)} old.`;
  }
  patch(byId("alarm"), text);
  byId("alarm").hidden = !text;
  document.querySelector("main").classList.toggle("lost", !answered);
}

async function ask() {
  try {
    const response = await fetch("page.json", { signal: AbortSignal.timeout(PATIENCE_MS) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const answer = await ask();
  setTimeout(refresh, REFRESH_MS);
  if (answer) {
    data = answer;
    heardAt = Date.now();
    show();
  }
  showAlarm(Boolean(answer));
}

function onChoice(id, choose) {
  byId(id).addEventListener("click", ({ target }) => target.matches("button") && choose(target.value));
}

onChoice("scales", (value) => {
  view.scale = Number(value);
  showPlots();
});
onChoice("states", (value) => {
  view.state = value;
  showTables();
});
onChoice("more", () => {
  view.everyTable = true;
  showTables();
});
byId("search").addEventListener("input", showTables);
addEventListener("resize", () => data && showPlots());
refresh();
