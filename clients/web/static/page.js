// Unlocks the page, and keeps it up to date while it is in view.

import { showDetections } from "./detections.js";
import { Locked, ask, rememberSecret } from "./server.js";
import { showScenes, showScores, showSounds } from "./sounds.js";
import { setUpTeaching } from "./teach.js";
import { byId, scrollPicture, setText, syncRows } from "./widgets.js";

const LIVE_MS = 240;
const OVERVIEW_MS = 2000;
const COLUMNS_IN_VIEW = 500;
const HOLD_MS = 3000; // a short sound stays named long enough to be read
const STATES = {
  starting: "Starting",
  listening: "Listening",
  no_input: "No microphone",
  no_signal: "No signal",
  stopped: "Not running",
  unreachable: "No connection",
};

let overview;
let overviewDue = 0;
let cursor = {};
let heard = { names: "", until: 0 };

function showState(state, problems) {
  setText(byId("state"), STATES[state] ?? state);
  byId("state").classList.toggle("listening", state === "listening");
  const createRow = () => document.createElement("li");
  syncRows(byId("problems"), [...new Set(problems)], String, createRow, setText);
}

function showLock(locked, reason = "") {
  byId("lock").hidden = !locked;
  for (const id of ["board", "state", "teach-open"]) byId(id).hidden = locked;
  setText(byId("lock-error"), reason);
  if (locked) byId("teach").close();
}

function showOverview() {
  setText(byId("host"), overview.host);
  showState(overview.state, overview.problems);
  showSounds(overview.events);
  showDetections(overview.detections);
  setUpTeaching(overview);
}

function showLive(live) {
  const listening = live?.state === "listening";
  const names = listening ? live.heard.join(", ") : "";
  if (names && names !== heard.names) overviewDue = 0;
  if (names || performance.now() > heard.until) heard = { names, until: names ? performance.now() + HOLD_MS : 0 };
  byId("live").classList.toggle("firing", Boolean(heard.names));
  setText(byId("hearing"), heard.names || (listening ? "Nothing it knows" : "Cannot hear"));
  document.title = heard.names ? `${heard.names} · earmark` : "earmark";
  setText(byId("scene"), overview?.scenes.length === 0 ? "none taught" : (listening && live.scene) || "–");
  setText(byId("level-text"), listening ? `${Math.round(live.level_dbfs)} dB`.replace("-", "−") : "–");
  byId("level").value = byId("recording-level").value = listening ? live.level_dbfs : byId("level").min;
  showScores(listening ? live.scores : null);
  showScenes(listening ? live.scenes : [], live?.scene);
  if (live) scrollPicture(byId("spectrogram"), live.picture, COLUMNS_IN_VIEW);
}

async function refresh() {
  if (performance.now() >= overviewDue) {
    overviewDue = performance.now() + OVERVIEW_MS;
    overview = await ask("GET", "overview");
    showLock(false);
    showOverview();
  }
  const live = overview.state === "stopped" ? null : await ask("GET", `live?${new URLSearchParams(cursor)}`);
  if (live) cursor = { run: live.run, since_s: live.position_s };
  showLive(live);
}

let timer;

async function poll() {
  let pause = LIVE_MS;
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    overviewDue = 0;
    if (error instanceof Locked) return showLock(true, error.message);
    showLock(false);
    showState("unreachable", [error.message]);
    showLive(null);
    pause = OVERVIEW_MS;
  }
  clearTimeout(timer);
  timer = setTimeout(poll, pause);
}

function unlock(linkOrSecret) {
  if (linkOrSecret) rememberSecret(linkOrSecret);
  history.replaceState(null, "", location.pathname); // keeps the secret off the screen
  poll();
}

byId("lock").onsubmit = (event) => {
  event.preventDefault();
  unlock(byId("secret").value);
};
addEventListener("hashchange", () => unlock(location.hash));
addEventListener("taught", () => (overviewDue = 0));
unlock(location.hash);
