// The daemon's state, and what is heard now: sounds on every input, and the rest on the chosen one.

import { requestRefresh } from "./changes.js";
import { showScores } from "./classes.js";
import { scrollPicture } from "./pictures.js";
import { ask } from "./server.js";
import { byId, element, offerInputs, setText, syncRows } from "./widgets.js";

const COLUMNS_IN_VIEW = 500;
const HOLD_MS = 3000; // a short sound stays named long enough to be read
const STATES = {
  starting: "Starting",
  listening: "Listening",
  paused: "Paused",
  partly_paused: "Partly paused",
  partly_deaf: "Partly deaf",
  deaf: "Cannot hear",
  no_input: "No input",
  no_signal: "No signal",
  stopped: "Not running",
  frozen: "Not answering",
  unreachable: "No connection",
};

let cursor = {};
let heard = { names: "", until: 0 };
let hasScenes = true;
let inputNames = [];

const createProblem = (text) => element("li", {}, ...text.split("`").map((part, n) => (n % 2 ? element("code", {}, part) : part)));

// Both the page and the dialog have a state and a list of problems that stay in view.
export function showState({ state, problems }) {
  for (const label of document.querySelectorAll(".state")) {
    setText(label, STATES[state] ?? state);
    label.classList.toggle("listening", state === "listening");
    label.classList.toggle("paused", state.endsWith("paused"));
  }
  for (const list of document.querySelectorAll(".problems")) {
    syncRows(list, [...new Set(problems)], String, createProblem);
  }
}

export function setUpLive({ inputs, classes }) {
  offerInputs(byId("live-input"), inputs);
  inputNames = inputs;
  hasScenes = classes.some(({ kind }) => kind === "scene");
}

export async function refreshLive() {
  const input = byId(byId("teach").open ? "teach-input" : "live-input").value;
  if (input !== cursor.input) cursor = { input };
  const others = inputNames.filter((name) => name !== input).map((name) => ["other", name]);
  const live = await ask("GET", `live?${new URLSearchParams([...Object.entries(cursor), ...others])}`);
  if ("failure" in live) {
    if (live.failure) showState(live.failure);
    requestRefresh();
    return showLive(null);
  }
  if (live.run !== cursor.run || live.state === "paused") byId("spectrogram").width = 0; // which clears it
  cursor = { input, run: live.run, since_s: live.position_s };
  showLive(live);
}

export function showLive(live) {
  const listening = live?.state === "listening";
  const canHear = live?.can_hear;
  const names = live?.heard.join(", ") ?? "";
  if (names && names !== heard.names) requestRefresh();
  if (names || !canHear || performance.now() > heard.until) heard = { names, until: names ? performance.now() + HOLD_MS : 0 };
  byId("live").classList.toggle("firing", Boolean(heard.names));
  setText(byId("hearing"), heard.names || (canHear ? "Nothing it knows" : live?.state === "paused" ? "Paused" : "Cannot hear"));
  document.title = heard.names ? `${heard.names} · earmark` : "earmark";
  setText(byId("scene"), hasScenes ? (listening && live.scene) || "–" : "none taught");
  setText(byId("level-text"), listening ? `${Math.round(live.level_dbfs)} dB`.replace("-", "−") : "–");
  byId("level").value = byId("recording-level").value = listening ? live.level_dbfs : byId("level").min;
  showScores(live?.scores ?? {}, live?.scene);
  if (live) scrollPicture(byId("spectrogram"), live.picture, COLUMNS_IN_VIEW);
}
