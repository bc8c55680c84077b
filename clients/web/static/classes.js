// Each sound and scene, and the background: its score, and once opened its grade, settings and recordings.

import { change, confirm, requestRefresh, undoRemoval, whenLearnt } from "./changes.js";
import { SLOW_MS, ask } from "./server.js";
import { createTakeRow } from "./take.js";
import { openTeaching } from "./teach.js";
import { byId, counted, element, fromTemplate, percent, setSwitch, setText, showFailure, syncRows, watchSlider, watchSwitch, whileBusy } from "./widgets.js";

const LISTS = { event: "sounds", scene: "scenes", background: "background" };
const HOLD_MS = 3000; // a brief sound's score stays long enough to be read
const PAGE = 5; // recordings

const views = new WeakMap();
let nameToOpen;

export function showClasses(classes) {
  for (const [kind, id] of Object.entries(LISTS)) {
    const create = (taught) => new ClassView(taught).row;
    const own = classes.filter((taught) => taught.kind === kind);
    syncRows(byId(id), own, (taught) => taught.name, create, (row, taught) => views.get(row).update(taught));
  }
}

export const openClasses = () => [...document.querySelectorAll(".class[open]")].map((one) => one.parentElement.dataset.key);

export function showScores(scores, scene) {
  const byName = new Map(Object.entries(scores));
  for (const row of [...byId("sounds").children, ...byId("scenes").children]) {
    views.get(row).showScore(byName.get(row.dataset.key), scene);
  }
}

class ClassView {
  row = fromTemplate("class-row");
  nShown = PAGE;

  constructor({ name, kind }) {
    views.set(this.row, this);
    Object.assign(this, { name, path: `classes/${encodeURIComponent(name)}` });
    for (const only of this.row.querySelectorAll("[data-kinds]")) only.hidden = !only.dataset.kinds.includes(kind);
    this.part(".name").textContent = kind === "background" ? "Background" : name;
    this.part("details").ontoggle = () => {
      requestRefresh(); // only an open class has its counts
      this.load();
    };
    this.part(".add").onclick = () => openTeaching({ kind, name: kind === "background" ? "" : name });
    this.part(".remove").textContent = kind === "scene" ? "Remove scene" : "Remove sound";
    this.part(".remove").onclick = () => this.remove(this.row, this.path, byId("sounds-title"));
    this.part(".rename").onclick = () => this.toggleRenaming(this.part("form").hidden);
    this.part("form").onsubmit = (event) => this.rename(event);
    this.part("form input").oninput = () => setText(this.part("form .error"), "");
    this.part(".more").onclick = () => {
      this.nShown += 2 * PAGE;
      this.load();
    };
    watchSwitch(this.part(".switch input"), (is_on) => change("PUT", `${this.path}/enabled`, { is_on }));
    this.slider = this.part(".sensitivity input");
    this.slider.ariaLabel = `Sensitivity of ${name}`;
    const show = () => setText(this.part(".value"), percent(this.slider.value));
    watchSlider(this.slider, { show, commit: () => this.saveSensitivity() });
  }

  part(selector) {
    return this.row.querySelector(selector);
  }

  update(taught) {
    const hasChanged = JSON.stringify(taught) !== JSON.stringify(this.taught);
    this.taught = taught;
    const { kind, labels, counts, sensitivity, warnings, enabled } = taught;
    setSwitch(this.part(".switch input"), enabled);
    const contents = counts && [
      (counts.examples || !labels.length) && counted(counts.examples, kind === "background" ? "recording" : "take"),
      counts.counter_examples && counted(counts.counter_examples, "counter-example"),
    ];
    if (contents) setText(this.part(kind === "background" ? ".score" : ".contents"), contents.filter(Boolean).join(" · "));
    syncRows(this.part(".labels"), labels, String, (label) => this.createLabelRow(label));
    setText(this.part(".warnings"), warnings.join(" "));
    if (!("held" in this.slider.dataset)) {
      this.slider.value = sensitivity;
      setText(this.part(".value"), percent(sensitivity));
    }
    if (this.name === nameToOpen) {
      nameToOpen = undefined;
      this.part("details").open = true;
      this.part("summary").focus();
    }
    if (hasChanged) this.load();
  }

  showScore(score, scene) {
    if (!(score?.threshold && this.peak?.confidence > score.confidence && performance.now() < this.peak.until)) {
      this.peak = { confidence: score?.confidence ?? 0, until: performance.now() + HOLD_MS };
    }
    const { confidence } = this.peak;
    const remark = score?.threshold ? `, fires at ${percent(score.threshold)}` : this.name === scene ? ", now" : "";
    setText(this.part(".score"), score ? percent(confidence) + remark : this.taught.enabled ? "not listening for it" : "switched off");
    this.row.classList.toggle("firing", confidence >= (score?.threshold ?? Infinity));
    this.part(".fill").style.width = percent(confidence);
    this.part(".mark").hidden = !score?.threshold;
    this.part(".mark").style.left = percent(score?.threshold ?? 0);
  }

  async load() {
    const turn = (this.turn = {});
    const isWanted = () => this.turn === turn && this.row.isConnected && this.part("details").open;
    if (!isWanted()) return;
    try {
      this.showRecordings(await ask("GET", `${this.path}/recordings`));
      while (this.taught.kind !== "background" && isWanted()) {
        const grade = await ask("GET", `${this.path}/grade`);
        if (isWanted()) this.showGrade(grade);
        if (!grade.is_pending) break;
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
    } catch (error) {
      if (isWanted()) this.showGrade({ advice: error.message });
    }
  }

  showGrade({ is_pending, grade, found, confused_with = {}, advice }) {
    setText(this.part(".grade"), is_pending ? "Grading…" : grade ? `Grade: ${grade}.` : "No grade.");
    const rivals = Object.keys(confused_with).join(", ");
    const facts = [typeof found === "number" && `Found ${percent(found)} of the time.`, rivals && `Confused with ${rivals}.`];
    setText(this.part(".advice"), [...facts, advice].filter(Boolean).join(" "));
  }

  showRecordings(recordings) {
    const create = ({ key, file, noun }) => {
      const path = `${this.path}/recordings/${key}`;
      const row = createTakeRow(path, noun === "counter-example" ? `Counter-example ${file}` : file);
      row.querySelector(".keep").remove();
      row.querySelector(".discard").textContent = "Remove";
      row.querySelector(".discard").onclick = () => this.remove(row, path, this.part(".add"));
      row.addEventListener("inspected", ({ detail }) => detail.change && this.load());
      return row;
    };
    syncRows(this.part(".takes"), recordings.slice(0, this.nShown), (recording) => recording.key, create);
    this.part(".more").hidden = recordings.length <= this.nShown;
  }

  createLabelRow(label) {
    const button = element("button", { ariaLabel: `Remove the label ${label}` }, "Remove");
    const row = element("li", {}, element("span", {}, `Ready-made: ${label}`), button);
    const undo = (reply) => (reply.removal ? undoRemoval(reply) : change("POST", "labels", { name: this.name, label }));
    button.onclick = () => this.remove(row, `${this.path}/labels?${new URLSearchParams({ label })}`, this.part(".add"), undo);
    return row;
  }

  remove(row, path, nextFocus, undo = undoRemoval) {
    return whileBusy(row, async () => {
      if (await change("DELETE", path, undefined, undo)) nextFocus.focus({ preventScroll: true });
    });
  }

  async saveSensitivity() {
    const [before, wanted] = [this.taught.sensitivity, Number(this.slider.value)];
    const save = (sensitivity, undo) => change("PUT", "sensitivity", { name: this.name, sensitivity }, undo);
    const reply = await save(wanted, () => save(before));
    if (reply) await whenLearnt(reply.change); // until then an older overview may arrive, and would move the slider back
  }

  toggleRenaming(isOpen) {
    this.part("form").hidden = !isOpen;
    this.part(".rename").ariaExpanded = isOpen;
    this.part("form input").value = this.name;
    if (isOpen) this.part("form input").focus();
  }

  async rename(event) {
    event.preventDefault();
    try {
      const reply = await ask("PUT", `${this.path}/name`, { name: this.part("form input").value }, SLOW_MS);
      nameToOpen = reply.name;
      this.toggleRenaming(false);
      confirm(reply, () => change("PUT", `classes/${encodeURIComponent(reply.name)}/name`, { name: this.name }));
    } catch (error) {
      showFailure(this.part("form .error"), error.message);
      requestRefresh();
    }
  }
}
