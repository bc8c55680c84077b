// The teaching dialog. A recording, a recent sound and an upload all become takes, saved only when they are kept.

import { ask } from "./server.js";
import { ago, byId, drawPicture, fromTemplate, makePlayButton, setText, stopPlaying } from "./widgets.js";

const KINDS = {
  event: {
    hint: "Something that happens: a doorbell, a beep, a bark. One take works, and three to five work better.",
    example: "doorbell",
    prompt: "Recording. Make the sound now: it stops by itself afterwards.",
  },
  scene: {
    hint: "Something that goes on: cooking, the shower, the empty house. Record it while it lasts.",
    example: "cooking",
    prompt: "Recording. Let the scene go on as usual.",
  },
  background: {
    hint: "Ordinary sound of the place that must never fire: talk, television, dishes.",
    example: "",
    prompt: "Recording. Carry on as usual, but make none of the taught sounds.",
  },
};

const dialog = byId("teach");
const chosenKind = () => dialog.querySelector("[name=kind]:checked").value;
const showError = (text) => (byId("teach-error").textContent = text);
const showStatus = (text) => (byId("teach-status").textContent = text);
let overview;

export function setUpTeaching(latest) {
  overview = latest;
  byId("recent").disabled = !overview.history_s;
}

export function openTeaching(eventName = "") {
  dialog.querySelector("[value=event]").checked = true;
  showKind();
  byId("name").value = eventName;
  dialog.showModal();
}

function showKind() {
  const kind = chosenKind();
  const names = kind === "event" ? overview.events.map((event) => event.name) : overview.scenes;
  byId("kind-hint").textContent = KINDS[kind].hint;
  byId("name-field").hidden = kind === "background";
  byId("name").placeholder = `such as ${KINDS[kind].example}`;
  byId("names").replaceChildren(...names.map((name) => new Option(name)));
  byId("takes").replaceChildren();
  showStatus("");
  showError("");
}

async function fetchTakes(status, getTakes) {
  const trigger = document.activeElement;
  byId("teach-form").disabled = true;
  byId("takes").replaceChildren();
  showError("");
  showStatus(status);
  try {
    await getTakes((takes) => byId("takes").append(...takes.map(createRow)));
  } catch (error) {
    showError(error.message);
  }
  byId("teach-form").disabled = false;
  const first = dialog.querySelector(".keep:not([hidden])");
  showStatus(first ? "Keep what is right. The line under a picture marks the part that is learnt." : "");
  (first ?? trigger).focus();
}

async function record(show) {
  const started = performance.now();
  const showTime = () => setText(byId("recording-time"), `${Math.floor((performance.now() - started) / 1000)} s`);
  const clock = setInterval(showTime, 200);
  showTime();
  byId("recording").hidden = false;
  byId("stop").focus();
  try {
    show(await ask("POST", `takes/${chosenKind()}/record`));
  } finally {
    clearInterval(clock);
    byId("recording").hidden = true;
  }
}

async function upload(files, show) {
  const errors = [];
  for (const file of files) {
    try {
      if (file.size >= overview.upload_limit) {
        throw new Error(`It is over the limit of ${overview.upload_limit / 2 ** 20} MiB. Cut it shorter.`);
      }
      const takes = await ask("POST", `takes/${chosenKind()}/upload`, file);
      show(takes.map((take) => ({ ...take, file: file.name })));
    } catch (error) {
      errors.push(`${file.name}: ${error.message}`);
    }
  }
  showError(errors.join(" "));
}

function createRow(take) {
  const row = fromTemplate("take-row");
  const origin = take.file ?? (take.ago_s === null ? "" : ago(take.ago_s));
  row.querySelector(".description").textContent = [origin, take.description].filter(Boolean).join(" · ");
  row.querySelector(".note").textContent = take.note;
  row.querySelector(".error").textContent = take.problem ?? "";
  row.querySelector(".keep").hidden = Boolean(take.problem);
  row.querySelector(".keep").onclick = () => keep(row, take);
  makePlayButton(row.querySelector(".play"), `takes/${take.token}/audio`, `Play ${origin || "the take"}`, showError);
  drawPicture(row.querySelector("canvas"), take.picture);
  for (const [start, stop] of take.learnt) {
    const part = row.querySelector(".learnt").appendChild(document.createElement("span"));
    Object.assign(part.style, { left: `${100 * start}%`, width: `${100 * (stop - start)}%` });
  }
  return row;
}

async function keep(row, take) {
  if (row.ariaBusy === "true" || (chosenKind() !== "background" && !byId("name").reportValidity())) return;
  const button = row.querySelector(".keep");
  row.ariaBusy = true;
  row.querySelector(".error").textContent = "";
  button.textContent = "Learning…";
  try {
    const { outcome } = await ask("POST", `takes/${take.token}/keep`, { name: byId("name").value });
    showStatus(outcome);
    row.querySelector(".note").textContent = outcome;
    Object.assign(button, { textContent: "Kept", disabled: true });
    dispatchEvent(new Event("taught"));
  } catch (error) {
    showError(error.message);
    byId("teach-error").scrollIntoView({ block: "nearest" });
    button.textContent = "Keep";
  }
  row.ariaBusy = false;
}

const stopRecording = () => ask("POST", "takes/stop").catch((error) => showError(error.message));

byId("teach-open").onclick = () => openTeaching();
byId("teach-close").onclick = () => dialog.close();
dialog.querySelector(".kinds").onchange = showKind;
dialog.onclose = () => {
  stopPlaying();
  if (!byId("recording").hidden) stopRecording();
};
byId("stop").onclick = stopRecording;
byId("record").onclick = () => fetchTakes(KINDS[chosenKind()].prompt, record);
byId("recent").onclick = () =>
  fetchTakes("Looking through the last minutes…", async (show) => show(await ask("POST", `takes/${chosenKind()}/recent`)));
byId("upload").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = "";
  fetchTakes("Uploading…", (show) => upload(files, show));
};
