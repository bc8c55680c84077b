// Each taught sound's score against its threshold, and its sensitivity; and each scene's score.

import { ask } from "./server.js";
import { openTeaching } from "./teach.js";
import { byId, counted, fromTemplate, percent, setText, syncRows, toast } from "./widgets.js";

const SETTLE_MS = 500; // arrow keys change a slider many times in a row
const HOLD_MS = 3000; // a brief sound's score stays long enough to be read

const peaks = new WeakMap();

export function showSounds(events) {
  syncRows(byId("sounds"), events, (event) => event.name, createRow, updateRow);
}

export function showScores(scores) {
  const byName = new Map(scores?.map((score) => [score.name, score]));
  for (const row of byId("sounds").children) {
    const score = heldScore(row, byName.get(row.dataset.key));
    const text = score ? `${percent(score.confidence)}, fires at ${percent(score.threshold)}` : "not listening for it";
    setText(row.querySelector(".score"), text);
    row.querySelector(".sound").classList.toggle("firing", score?.confidence >= score?.threshold);
    row.querySelector(".fill").style.width = percent(score?.confidence ?? 0);
    row.querySelector(".mark").hidden = !score;
    if (score) row.querySelector(".mark").style.left = percent(score.threshold);
  }
}

function heldScore(row, score) {
  const peak = peaks.get(row);
  if (score && peak?.confidence > score.confidence && performance.now() < peak.until) {
    return { ...score, confidence: peak.confidence };
  }
  peaks.set(row, { confidence: score?.confidence, until: performance.now() + HOLD_MS });
  return score;
}

export function showScenes(scenes, current) {
  const update = (row, { name, confidence }) => {
    setText(row.querySelector(".name"), name);
    setText(row.querySelector(".score"), `${percent(confidence)}${name === current ? ", now" : ""}`);
    row.querySelector(".fill").style.width = percent(confidence);
  };
  syncRows(byId("scenes"), scenes, (scene) => scene.name, () => fromTemplate("scene-row"), update);
}

function createRow({ name }) {
  const row = fromTemplate("sound-row");
  const slider = row.querySelector("input");
  let timer;
  row.querySelector(".name").textContent = name;
  row.querySelector("button").onclick = () => openTeaching(name);
  slider.ariaLabel = `Sensitivity of ${name}`;
  slider.oninput = () => {
    row.dataset.unsaved = slider.value;
    setText(row.querySelector(".value"), percent(slider.value));
    clearTimeout(timer);
    timer = setTimeout(() => saveSensitivity(row, name, slider.value), SETTLE_MS);
  };
  return row;
}

async function saveSensitivity(row, name, value) {
  try {
    const { outcome } = await ask("PUT", "sensitivity", { name, sensitivity: Number(value) });
    toast(`Sensitivity of ${name} is ${percent(value)}. ${outcome}`);
  } catch (error) {
    toast(error.message);
  }
  if (row.dataset.unsaved === value) delete row.dataset.unsaved;
  dispatchEvent(new Event("taught"));
}

function updateRow(row, { sensitivity, examples, counter_examples }) {
  const taught = [counted(examples, "example"), counter_examples && counted(counter_examples, "counter-example")];
  setText(row.querySelector(".examples"), taught.filter(Boolean).join(", "));
  if (row.dataset.unsaved) return;
  row.querySelector("input").value = sensitivity;
  setText(row.querySelector(".value"), percent(sensitivity));
}
