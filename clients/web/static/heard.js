// A list of what was heard, to play and to mark. Repeats of one sound are folded under the latest.

import { change, toast } from "./changes.js";
import { drawPicture } from "./pictures.js";
import { makePlayButton } from "./player.js";
import { ask, askInTurn } from "./server.js";
import { clock, duration, fromTemplate, percent, setText, syncRows } from "./widgets.js";

const PAGE = 10; // runs
const MOST = 200;
const GUARD_MS = 700; // a tap this soon after the rows moved was aimed at the row that was there before

const idsOf = (runs) => runs.flatMap((run) => run.members.map((member) => member.id));

export class HeardList {
  query = {};
  limit = PAGE;
  shown = [];
  latest = [];

  constructor(root) {
    Object.assign(this, { root, list: root.querySelector(".rows"), news: root.querySelector(".news") });
    this.news.onclick = () => this.render(this.latest);
    root.querySelector(".older").onclick = () => {
      this.limit = Math.min(MOST, this.limit + 2 * PAGE);
      this.refresh({ isAskedFor: true });
    };
    this.list.onpointerdown = () => (this.isPressed = true);
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (this.isPressed = false));
    this.list.onpointerover = ({ pointerType }) => (this.isPointedAt = pointerType === "mouse");
    this.list.onpointerleave = () => (this.isPointedAt = false);
  }

  setQuery(query) {
    Object.assign(this, { query, limit: PAGE });
    return this.refresh({ isAskedFor: true });
  }

  async refresh({ isAskedFor = false } = {}) {
    const turn = (this.turn = {});
    this.mustMove ||= isAskedFor;
    try {
      const { runs, has_more } = await ask("GET", `heard?${new URLSearchParams({ ...this.query, limit: this.limit })}`);
      if (turn !== this.turn) return;
      this.latest = runs;
      this.root.querySelector(".older").hidden = !has_more || this.limit === MOST;
      setText(this.root.querySelector(".error"), "");
      const isHeld = this.isPressed || this.isPointedAt || this.list.contains(document.activeElement);
      this.render(isHeld && !this.mustMove ? this.updatedInPlace() : runs);
      this.mustMove = false;
      this.root.classList.add("loaded");
    } catch (error) {
      if (!this.shown.length) setText(this.root.querySelector(".error"), error.message);
    }
  }

  updatedInPlace() {
    const fresh = new Map(this.latest.flatMap((run) => run.members).map((member) => [member.id, member]));
    return this.shown.map((run) => ({ ...run, members: run.members.map((member) => fresh.get(member.id) ?? member) }));
  }

  render(runs) {
    const [before, after] = [idsOf(this.shown), idsOf(runs)];
    if (before.length && before[0] !== after[0]) {
      this.list.classList.add("moved");
      clearTimeout(this.guard);
      this.guard = setTimeout(() => this.list.classList.remove("moved"), GUARD_MS);
    }
    this.shown = runs;
    syncRows(this.list, runs, (run) => run.id, createRun, updateRun);
    const nNew = idsOf(this.latest).filter((id) => !after.includes(id)).length;
    setText(this.news, `Show ${nNew} new`);
    this.news.hidden = !nNew;
  }
}

function createRun() {
  const row = fromTemplate("run-row");
  row.querySelector("details").ontoggle = () => updateRun(row, row.run);
  return row;
}

function updateRun(row, run) {
  row.run = run;
  const [newest, ...earlier] = run.members;
  const details = row.querySelector("details");
  const sync = (list, members) => syncRows(list, members, (member) => member.id, createRow, updateRow);
  sync(row.querySelector(".newest"), [newest]);
  sync(row.querySelector(".earlier"), details.open ? earlier : []);
  details.hidden = !earlier.length;
  setText(row.querySelector("summary"), `${run.count} times since ${clock(run.since)}`);
}

function createRow({ id, kind, name }) {
  const row = fromTemplate("detection-row");
  row.classList.add(kind);
  row.querySelector(".verdicts").ariaLabel = `Was this ${name}?`;
  makePlayButton(row.querySelector(".play"), () => `detections/${id}/audio`, `Play ${name}`, toast);
  for (const button of row.querySelectorAll(".verdicts button")) {
    button.onclick = () => mark(row, id, button.ariaPressed === "true" ? null : button.value);
  }
  return row;
}

function updateRow(row, { id, kind, name, input, time, duration_s, confidence, has_audio, can_be_marked, verdict }) {
  const length = duration_s === null ? "still going" : duration(duration_s);
  const details = kind === "event" ? [percent(confidence), duration_s >= 10 && length, !has_audio && "no audio"] : [length];
  const facts = [clock(time), input, ...details];
  setText(row.querySelector(".name"), name);
  setText(row.querySelector(".when"), facts.filter(Boolean).join(" · "));
  row.querySelector(".play").disabled = !has_audio;
  row.querySelector(".verdicts").hidden = !can_be_marked;
  row.dataset.verdict = verdict ?? "";
  for (const button of row.querySelectorAll(".verdicts button")) button.ariaPressed = button.value === verdict;
  const stage = String(duration_s === null);
  if (has_audio && row.dataset.drawn !== stage) {
    row.dataset.drawn = stage;
    askInTurn(`detections/${id}/picture`).then(
      (picture) => drawPicture(row.querySelector("canvas"), picture),
      () => delete row.dataset.drawn,
    );
  }
}

async function mark(row, id, verdict) {
  if (row.ariaBusy === "true") return;
  const save = (verdict, undo) => change("PUT", `detections/${id}/verdict`, { verdict }, undo);
  const before = row.dataset.verdict || null;
  row.ariaBusy = true;
  await save(verdict, () => save(before));
  row.ariaBusy = false;
}
