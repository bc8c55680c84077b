// The history: a timeline of one day, the counts of its week, and that day's list.

import { HeardList } from "./heard.js";
import { ask } from "./server.js";
import { byId, dayName, duration, element, isToday, offerInputs, setOptions, setText, syncRows } from "./widgets.js";

const REFRESH_MS = 30_000;
const HOURS = [0, 6, 12, 18];
const GAPS = { deaf_s: "Not hearing", uncertain_s: "Uncertain", paused_s: "Paused", unrecorded_s: "No history" };

const list = new HeardList(byId("day-list"));
const unix = (date) => date.getTime() / 1000;
const midnight = (date, days = 0) => new Date(date.getFullYear(), date.getMonth(), date.getDate() + days);
const isEvent = (row) => row.kind === "event";

let chosenDay = null; // null follows today
let classes = [];
let lastBasis, shownQuery, turn;
let due = 0;

export function showHistory(overview, newestId) {
  classes = overview.classes.filter(({ kind }) => kind !== "background");
  byId("history-on").hidden = !overview.keep_days;
  byId("history-off").hidden = Boolean(overview.keep_days);
  offerInputs(byId("history-input"), overview.inputs, [["", "All inputs"]]);
  const basis = JSON.stringify([classes.map(({ name }) => name), overview.learnt, overview.state, newestId]);
  if (overview.keep_days && (basis !== lastBasis || performance.now() > due)) refreshTotals();
  lastBasis = basis;
  if (byId("day-list").open) list.refresh();
}

function selection() {
  const day = chosenDay ?? midnight(new Date());
  const weeksBack = Math.floor(Math.round((midnight(new Date()) - day) / 86400e3) / 7);
  const days = Array.from({ length: 8 }, (_, n) => midnight(new Date(), n - 6 - 7 * weeksBack));
  return { day, days, query: { since: unix(day), until: unix(midnight(day, 1)), input: byId("history-input").value } };
}

function choose(day = chosenDay, name = byId("history-name").value) {
  chosenDay = day && !isToday(day) ? day : null;
  byId("history-name").value = name;
  refreshTotals();
}

async function refreshTotals() {
  due = performance.now() + REFRESH_MS;
  const own = (turn = {});
  const { day, days, query } = selection();
  setText(byId("day"), isToday(day) ? "Today" : dayName(day));
  byId("next-day").ariaDisabled = isToday(day);
  list.setQuery({ ...query, name: byId("history-name").value });
  if (byId("day-list").open) list.refresh();
  byId("totals").classList.toggle("outdated", JSON.stringify(list.query) !== shownQuery);
  try {
    const totals = await ask("GET", `totals?${new URLSearchParams({ ...query, days: days.map(unix) })}`);
    if (turn !== own) return;
    showTotals(totals, day, days.slice(0, -1));
    shownQuery = JSON.stringify(list.query);
    byId("totals").classList.remove("outdated");
    setText(byId("history-error"), "");
  } catch (error) {
    if (turn !== own) return;
    due = 0;
    setText(byId("history-error"), error.message);
  }
}

function showTotals({ week, day: bins }, day, days) {
  const wanted = byId("history-name").value;
  const isSame = (one) => (other) => one.name === other.name && one.kind === other.kind;
  const gone = week.series.filter((row) => !classes.some(isSame(row)));
  const names = new Set([...classes, ...gone].map(({ name }) => name).concat(wanted || []));
  setOptions(byId("history-name"), [["", "Everything"], ...[...names].map((name) => [name, name])]);
  const chosen = [...classes, ...gone].filter(({ name }) => !wanted || name === wanted);
  const rowsOf = ({ series, coverage }) => [
    ...chosen.map(({ kind, name }) => ({ kind, name, totals: series.find(isSame({ kind, name }))?.totals ?? [] })),
    ...Object.entries(GAPS)
      .map(([gap, name]) => ({ kind: `gap ${gap}`, name, totals: coverage.map((one) => ({ duration_s: Math.round(one[gap]) })) }))
      .filter(({ name, totals }) => name === GAPS.deaf_s || totals.some(({ duration_s }) => duration_s)),
  ];
  byId("lanes").replaceChildren(...rowsOf(bins).flatMap((row) => lane(row, day)), element("span"), hours(day));
  showWeek(rowsOf(week), week.coverage, day, days);
}

function lane(row, day) {
  const { totals } = row;
  const track = element("span", { className: `track ${row.kind}`, role: "img" });
  const binMs = (midnight(day, 1) - day) / totals.length;
  const times = [];
  totals.forEach(({ count, duration_s }, n) => {
    if (!count && !duration_s) return;
    const time = new Date(day.getTime() + n * binMs).toLocaleTimeString([], { timeStyle: "short" });
    const bin = element("span", { title: `From ${time}: ${isEvent(row) ? `${count} times` : duration(duration_s)}` });
    const strength = isEvent(row) ? 1 : Math.min(1, 0.4 + (1000 * duration_s) / binMs);
    Object.assign(bin.style, { left: `${(100 * n) / totals.length}%`, width: `${100 / totals.length}%`, opacity: strength });
    track.append(bin);
    times.push(time);
  });
  track.ariaLabel = times.length ? `First at about ${times.at(0)}, last at about ${times.at(-1)}` : "Never";
  return [element("span", { className: "hint" }, row.name), track];
}

function hours(day) {
  const label = (hour) => new Date(new Date(day).setHours(hour)).toLocaleTimeString([], { hour: "numeric" });
  return element("span", { className: "hours hint", ariaHidden: true }, ...HOURS.map((hour) => element("span", {}, label(hour))));
}

function showWeek(rows, coverage, day, days) {
  const isChosen = (date) => date.getTime() === day.getTime();
  const createDay = (date) => {
    const label = [date.toLocaleDateString([], { weekday: "short" }), element("br"), String(date.getDate())];
    return element("th", { scope: "col" }, element("button", { onclick: () => choose(date) }, ...label));
  };
  const create = (date) => (date ? createDay(date) : element("td"));
  syncRows(byId("week-days"), [null, ...days], String, create, (cell, date) => date && (cell.firstChild.ariaPressed = isChosen(date)));
  const tableRow = (row) => {
    const cells = days.map((date, n) => {
      const { count = 0, duration_s = 0 } = row.totals[n] ?? {};
      const text = isEvent(row) ? count : duration_s && duration(duration_s);
      const none = coverage[n].heard_s >= 1 || row.kind.startsWith("gap") ? "·" : "?";
      return element("td", { className: isChosen(date) ? "chosen" : "" }, String(text || none));
    });
    return element("tr", { className: row.kind }, element("th", { scope: "row" }, element("span", {}, row.name)), ...cells);
  };
  byId("week-rows").replaceChildren(...rows.map(tableRow));
  byId("unheard-note").hidden = coverage.every(({ heard_s }) => heard_s >= 1);
}

byId("previous-day").onclick = () => choose(midnight(selection().day, -1));
byId("next-day").onclick = () => chosenDay && choose(midnight(chosenDay, 1));
byId("history-name").onchange = byId("history-input").onchange = byId("day-list").ontoggle = () => choose();
