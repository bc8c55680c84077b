// A list of what was heard, to play and to mark. Repeats of one sound are folded under the latest.

import { change, toast } from "./changes.js";
import { askName, saveCorrection } from "./naming.js";
import { drawPicture } from "./pictures.js";
import { makePlayButton } from "./player.js";
import { SLOW_MS, ask, askInTurn } from "./server.js";
import { clock, duration, fromTemplate, percent, setText, syncRows, whileBusy } from "./widgets.js";

const FIRST = { limit: 10, members: 30 }; // runs, and rows of each run
const GROWTH = 3;
const HOLD_MS = 4000; // after a tap or the end of a clip, the next tap is likely aimed at the same row

const unmarked = (run) => run.members.filter((one) => one.can_be_marked && !one.verdict).map((one) => one.id);
const idsOf = (runs) => runs.flatMap((run) => run.members.map((member) => member.id));

export class HeardList {
  query = {};
  sizes = { ...FIRST };
  shown = [];
  latest = null; // until the first reply
  heldUntil = 0;

  constructor(root) {
    root.append(fromTemplate("heard-list"));
    Object.assign(this, { root, list: root.querySelector(".rows"), news: root.querySelector(".news button") });
    this.news.onclick = () => this.render(this.latest);
    root.querySelector(".older").onclick = () => this.grow("limit");
    this.list.onpointerdown = () => this.hold();
    this.list.onpointerover = ({ pointerType }) => (this.isPointedAt = pointerType === "mouse");
    this.list.onpointerleave = () => (this.isPointedAt = false);
  }

  hold() {
    this.heldUntil = performance.now() + HOLD_MS;
  }

  // Rows stay where they are while the user may be aiming at one.
  isHeld() {
    if (this.list.querySelector(".playing")) this.hold();
    return this.isPointedAt || this.list.querySelector(":focus-visible") || performance.now() < this.heldUntil;
  }

  grow(size) {
    this.sizes[size] *= GROWTH;
    this.refresh({ isAskedFor: true });
  }

  setQuery(query) {
    if (JSON.stringify(query) === JSON.stringify(this.query)) return;
    Object.assign(this, { query, sizes: { ...FIRST }, latest: null, turn: null });
    setText(this.root.querySelector(".empty"), "");
    this.root.querySelector(".older").hidden = true;
    this.render([]);
  }

  async refresh({ isAskedFor = false } = {}) {
    if (this.turn && !isAskedFor) return; // a long list may take longer than the pause between refreshes
    const turn = (this.turn = {});
    try {
      const { runs, has_more, empty } = await ask("GET", `heard?${new URLSearchParams({ ...this.query, ...this.sizes })}`);
      if (turn !== this.turn) return;
      this.latest = runs;
      this.root.querySelector(".older").hidden = !has_more;
      setText(this.root.querySelector(".empty"), empty);
      setText(this.root.querySelector(".error"), "");
      this.render(this.isHeld() && this.shown.length && !isAskedFor ? this.updatedInPlace() : runs);
    } catch (error) {
      if (turn === this.turn && (isAskedFor || !this.shown.length)) setText(this.root.querySelector(".error"), error.message);
    } finally {
      if (turn === this.turn) this.turn = null;
    }
  }

  updatedInPlace() {
    const fresh = new Map(this.latest.flatMap((run) => run.members).map((member) => [member.id, member]));
    return this.shown.map((run) => ({ ...run, members: run.members.map((member) => fresh.get(member.id) ?? member) }));
  }

  render(runs) {
    this.shown = runs;
    syncRows(this.list, runs, (run) => run.id, () => this.createRun(), updateRun);
    const shownIds = new Set(idsOf(runs));
    const nNew = idsOf(this.latest ?? []).filter((id) => !shownIds.has(id)).length;
    setText(this.news, `Show ${nNew} new`);
    this.news.hidden = !nNew;
  }

  createRun() {
    const row = fromTemplate("run-row");
    row.querySelector("details").ontoggle = () => updateRun(row, row.run);
    row.querySelector(".more").onclick = () => this.grow("members");
    for (const button of row.querySelectorAll(".all button")) {
      button.onclick = () => whileBusy(row, () => save(unmarked(row.run), button.value, null));
    }
    return row;
  }
}

function updateRun(row, run) {
  row.run = run;
  const [newest, ...earlier] = run.members;
  const details = row.querySelector("details");
  const sync = (list, members) => syncRows(list, members, (member) => member.id, createRow, updateRow);
  sync(row.querySelector(".newest"), [newest]);
  sync(row.querySelector(".earlier"), details.open ? earlier : []);
  details.hidden = !earlier.length;
  const wrong = run.n_wrong ? `, ${run.n_wrong} marked wrong` : "";
  row.querySelector(".more").hidden = run.members.length === run.count;
  row.querySelector(".all").hidden = unmarked(run).length < 2;
  setText(row.querySelector("summary"), `${run.count} times since ${clock(run.since)}${wrong}`);
}

function createRow({ id, kind, name }) {
  const row = fromTemplate("detection-row");
  row.classList.add(kind);
  row.querySelector(".verdicts").ariaLabel = `Was this ${name}?`;
  makePlayButton(row.querySelector(".play"), () => `detections/${id}/audio`, `Play ${name}`, toast);
  for (const button of row.querySelectorAll(".verdicts button")) {
    button.onclick = () => whileBusy(row, () => mark(row, id, button.ariaPressed === "true" ? null : button.value));
  }
  row.querySelector(".was").onclick = () => whileBusy(row, () => nameIt(id));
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
  showVerdict(row, verdict);
  const stage = String(duration_s === null);
  if (has_audio && row.dataset.drawn !== stage) {
    row.dataset.drawn = stage;
    askInTurn(`detections/${id}/picture`).then(
      (picture) => drawPicture(row.querySelector("canvas"), picture),
      () => delete row.dataset.drawn,
    );
  }
}

function showVerdict(row, verdict) {
  row.dataset.verdict = verdict ?? "";
  row.querySelector(".was").hidden = verdict !== "wrong";
  for (const button of row.querySelectorAll(".verdicts button")) button.ariaPressed = button.value === verdict;
}

async function mark(row, id, verdict) {
  if (await save([id], verdict, row.dataset.verdict || null)) showVerdict(row, verdict);
}

async function nameIt(id) {
  const name = await askName();
  if (name) await save([id], "wrong", null, name);
}

// Undo gives them the verdict `before`.
function save(ids, verdict, before, was = "") {
  const put = (body, undo) => change("PUT", `detections/${ids.join()}/verdict`, body, undo, SLOW_MS);
  const undo = () => put({ verdict: before, is_sure: true });
  return saveCorrection((was, is_sure) => put({ verdict, was, is_sure }, undo), was);
}
