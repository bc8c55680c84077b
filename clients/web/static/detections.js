// Recent detections, to see, play and mark.

import { ask } from "./server.js";
import { ago, byId, drawPicture, fromTemplate, makePlayButton, percent, setText, syncRows, toast } from "./widgets.js";

const SAVED_AS = { right: "Saved as an example.", wrong: "Saved as a counter-example.", none: "The mark is removed." };

let isFirstList = true;

export function showDetections(detections) {
  syncRows(byId("detections"), detections, (detection) => detection.id, createRow, updateRow);
  isFirstList = false;
}

function createRow({ id, name }) {
  const row = fromTemplate("detection-row");
  row.querySelector(".name").textContent = name;
  row.querySelector(".verdicts").ariaLabel = `Was this ${name}?`;
  makePlayButton(row.querySelector(".play"), `detections/${id}/audio`, `Play ${name}`, toast);
  for (const button of row.querySelectorAll(".verdicts button")) {
    button.onclick = () => mark(row, id, button.ariaPressed === "true" ? "none" : button.value);
  }
  if (!isFirstList) byId("announcer").textContent = `Heard ${name} at ${new Date().toLocaleTimeString()}`;
  return row;
}

function updateRow(row, { id, ago_s, confidence, ended, has_audio, verdict }) {
  setText(row.querySelector(".when"), `${ago(ago_s)} · ${has_audio || verdict ? percent(confidence) : "audio is gone"}`);
  row.querySelector(".play").disabled = !has_audio;
  for (const button of row.querySelectorAll(".verdicts button")) {
    button.ariaPressed = button.value === verdict;
    button.disabled = !has_audio && !verdict;
  }
  if (has_audio && row.dataset.drawn !== String(ended)) {
    row.dataset.drawn = ended;
    ask("GET", `detections/${id}/picture`).then(
      (picture) => drawPicture(row.querySelector("canvas"), picture),
      () => delete row.dataset.drawn,
    );
  }
}

async function mark(row, id, verdict) {
  if (row.ariaBusy === "true") return;
  row.ariaBusy = true;
  toast("Learning…");
  try {
    const { outcome } = await ask("PUT", `detections/${id}/verdict`, { verdict: verdict === "none" ? null : verdict });
    toast(`${SAVED_AS[verdict]} ${outcome}`);
  } catch (error) {
    toast(error.message);
  }
  row.ariaBusy = false;
  dispatchEvent(new Event("taught"));
}
