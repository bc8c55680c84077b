// The teaching dialog. The server holds the recording under way and the takes that are not kept yet, so a closed
// dialog, a reload or a lost reply loses none. Each take belongs to the kind and the name that it was made under.

import { closeToast, toast, whenLearnt } from "./changes.js";
import { closeOnBack } from "./dialog.js";
import { offerLabelTargets, setUpLabels } from "./labels.js";
import { stopPlaying } from "./player.js";
import { SLOW_MS, ask, upload } from "./server.js";
import { createTakeRow } from "./take.js";
import { byId, clock, counted, element, ignoreTaps, offerInputs, percent, setText, showFailure, syncRows, whileBusy } from "./widgets.js";

const POLL_MS = 400;
const TYPING_MS = 200;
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
    prompt: "Recording. Carry on as usual, but make none of the taught sounds.",
  },
};

const dialog = byId("teach");
const showError = (text) => showFailure(byId("teach-error"), text);
const showStatus = (text) => setText(byId("teach-status"), text);
const typedNames = new Map(); // by token, where the name was changed after the take was made
const hiddenTokens = new Set(); // kept takes and old suggestions, from before the dialog was last opened

let overview, timer, typingTimer, turn;
let target = { kind: "event", name: "" };
let held = { recording: null, takes: [] };
let awaitsRecording = false;

const nameOf = (take) => (take.kind === "background" ? "" : (typedNames.get(take.token) ?? take.name));
const ownName = () => (target.kind === "background" ? "" : target.name);
const isOwn = (take) => take.kind === target.kind && (take.origin === "recent" || nameOf(take) === ownName());
const unkept = () => held.takes.filter((take) => !take.kept && take.origin !== "recent");

export async function setUpTeaching(latest) {
  const isFirst = !overview;
  overview = latest;
  offerInputs(byId("teach-input"), overview.inputs);
  if (!isFirst) return;
  await refresh();
  if (held.recording) openTeaching();
  else remindOfUnkept();
}

// With no target, it goes on with what is unfinished.
export function openTeaching(wanted) {
  const unfinished = held.recording ?? unkept().at(-1);
  for (const take of held.takes) if (take.kept || take.origin === "recent") hiddenTokens.add(take.token);
  setTarget(wanted ?? (unfinished ? { kind: unfinished.kind, name: nameOf(unfinished) } : { kind: "event", name: "" }));
  byId("teach-input").value = byId("live-input").value;
  byId("labels").open = false;
  closeToast();
  dialog.showModal();
  refresh();
}

function setTarget(wanted) {
  target = wanted;
  const { kind, name } = target;
  dialog.querySelector(`[value=${kind}]`).checked = true;
  byId("kind-hint").textContent = KINDS[kind].hint;
  byId("name-field").hidden = kind === "background";
  byId("labels").hidden = kind !== "event";
  Object.assign(byId("name"), { value: name, placeholder: `such as ${KINDS[kind].example}` });
  const known = overview.classes.filter((taught) => taught.kind === kind);
  byId("names").replaceChildren(...known.map((taught) => new Option(taught.name)));
  showStatus("");
  showError("");
  checkName();
  render();
}

function onTyping() {
  for (const take of held.takes.filter(isOwn)) typedNames.set(take.token, byId("name").value);
  target = { ...target, name: byId("name").value };
  for (const button of dialog.querySelectorAll(".keep.warned")) setKeepLabel(button, "Keep");
  showError("");
  render();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(checkName, TYPING_MS);
}

async function checkName() {
  const checked = target;
  const path = `names/${checked.kind}?${new URLSearchParams({ name: checked.name })}`;
  const answer = ownName() ? await ask("GET", path).catch(() => ({})) : {};
  if (checked !== target) return;
  byId("name").ariaInvalid = Boolean(answer.problem);
  byId("name-note").classList.toggle("error", Boolean(answer.problem));
  setText(byId("name-note"), answer.problem ?? (answer.is_taught ? `Adds to ${answer.name}, which is taught already.` : ""));
}

async function refresh() {
  clearTimeout(timer);
  const own = (turn = {});
  const latest = await ask("GET", "takes").catch(() => held); // the state at the top says what is wrong
  if (turn !== own) return;
  const hasEnded = !latest.recording && (held.recording || awaitsRecording);
  held = latest;
  awaitsRecording = false;
  render();
  if (hasEnded) {
    showStatus("");
    if (held.failure) showError(held.failure);
    if (dialog.open) focusNewest();
    else remindOfUnkept();
  }
  if (dialog.open || held.recording) timer = setTimeout(refresh, POLL_MS);
}

function render() {
  const { recording } = held;
  const wasHidden = byId("recording").hidden;
  byId("recording").hidden = !recording;
  byId("record").disabled = Boolean(recording);
  byId("recent").disabled = Boolean(recording) || !overview.history_s;
  if (recording) {
    setText(byId("recording-time"), `${Math.floor(recording.elapsed_s)} s`);
    showStatus(KINDS[recording.kind].prompt);
    if (wasHidden) byId("stop").focus();
  }
  const own = held.takes.filter((take) => isOwn(take) && !hiddenTokens.has(take.token)).reverse();
  offerLabelTargets(overview.classes, own.length ? "" : ownName().trim());
  syncRows(byId("takes"), own, (take) => take.token, createRow, updateRow);
  const others = Map.groupBy(unkept().filter((take) => !isOwn(take)), (take) => `${take.kind}/${nameOf(take)}`);
  const createButton = ([, [take]]) => element("button", { onclick: () => setTarget({ kind: take.kind, name: nameOf(take) }) });
  const label = ([, takes]) => `${counted(takes.length, "take")} of ${titleOf(takes[0])} not kept yet`;
  syncRows(byId("other-takes"), [...others], ([key]) => key, createButton, (button, group) => setText(button, label(group)));
}

const titleOf = (take) => nameOf(take) || { event: "a sound", scene: "a scene", background: "the background" }[take.kind];

function remindOfUnkept() {
  const { length } = unkept();
  if (length) toast(`${counted(length, "take")} not kept yet.`, ["Open", () => openTeaching()]);
}

function focusNewest() {
  (dialog.querySelector("#takes .play") ?? byId("record")).focus();
}

function createRow(take) {
  const title = take.origin.startsWith("file:") ? take.origin.slice("file:".length) : clock(take.time, "medium");
  const row = createTakeRow(`takes/${take.token}`, title);
  const [keepButton, discard] = [row.querySelector(".keep"), row.querySelector(".discard")];
  row.addEventListener("inspected", ({ detail }) => (keepButton.hidden = Boolean(detail.problem)));
  keepButton.onclick = () => whileBusy(row, () => keep(row, take));
  discard.hidden = take.origin === "recent";
  discard.onclick = () => whileBusy(row, () => attempt("", () => ask("DELETE", `takes/${take.token}`)).then(focusNewest));
  return row;
}

// The button stays enabled, or it would lose the focus.
function updateRow(row, { kept }) {
  if (!kept || row.classList.contains("kept")) return;
  row.classList.add("kept");
  row.querySelector(".play").disabled = true;
  row.querySelector(".error").textContent = "";
  setKeepLabel(Object.assign(row.querySelector(".keep"), { ariaDisabled: true }), "Kept");
  const show = (text) => {
    row.querySelector(".note").textContent = text;
    if (row.isConnected && !held.recording) showStatus(text);
  };
  showError("");
  show(`${kept.text} Learning…`);
  whenLearnt(kept.change).then((outcome) => show(`${kept.text} ${outcome}`));
}

function setKeepLabel(button, label) {
  button.textContent = label;
  button.classList.toggle("warned", label === "Keep anyway");
}

async function keep(row, take) {
  if (row.matches(".kept") || (take.kind !== "background" && !byId("name").reportValidity())) return;
  const name = ownName();
  if (!(await row.saveShownPart())) return;
  const [button, error] = [row.querySelector(".keep"), row.querySelector(".error")];
  let label = "Keep";
  error.textContent = "";
  button.textContent = "Checking…";
  try {
    const reply = await ask("POST", `takes/${take.token}/keep`, { name }, SLOW_MS);
    if (reply.warning) {
      showFailure(error, reply.warning);
      label = "Keep anyway";
    } else updateRow(row, { kept: reply });
  } catch ({ message }) {
    if (byId("name").ariaInvalid === "true") byId("name").focus();
    else if (!row.matches(".kept")) showError(message);
  }
  if (!row.matches(".kept")) setKeepLabel(button, label);
}

// What `work` reports is shown in the dialog only while that still has the target that the work began under.
async function attempt(status, work) {
  const [began, name] = [target.kind, ownName()];
  const isCurrent = () => dialog.open && target.kind === began && ownName() === name;
  let lastStatus;
  const show = (text) => isCurrent() && showStatus((lastStatus = text));
  showError("");
  show(status);
  try {
    await work({ kind: began, name, input: byId("teach-input").value || null }, show);
  } catch (error) {
    (dialog.open ? showError : toast)(error.message);
  }
  if (byId("teach-status").textContent === lastStatus) showStatus("");
  await refresh();
}

async function uploadAll(files, wanted, show) {
  const errors = [];
  for (const file of files) {
    try {
      const id = await upload(file, overview.upload, (done) => show(`Uploading ${file.name}: ${percent(done)}`));
      show(`Looking through ${file.name}…`);
      await ask("POST", `takes/${wanted.kind}/upload`, { ...wanted, upload: id, file: file.name }, SLOW_MS);
    } catch (error) {
      errors.push(`${file.name}: ${error.message}`);
    }
  }
  if (errors.length) throw new Error(errors.join(" "));
}

function addLabel(route, body, nameForTakes) {
  return attempt("", async () => {
    const reply = await ask("POST", route, body);
    if (nameForTakes) setTarget({ kind: "event", name: nameForTakes });
    ignoreTaps(dialog);
    byId("labels").open = false;
    byId("labels").firstElementChild.focus();
    showStatus(`${reply.text} Learning…`);
    whenLearnt(reply.change).then((outcome) => dialog.open && showStatus(`${reply.text} ${outcome}`));
  });
}

const stopRecording = () => ask("POST", "takes/stop").catch((error) => showError(error.message));

closeOnBack(dialog);
setUpLabels(addLabel, showError);
byId("teach-open").onclick = () => openTeaching();
byId("teach-close").onclick = () => dialog.close();
dialog.querySelector(".kinds").onchange = ({ target: { value } }) => setTarget({ kind: value, name: target.name });
dialog.onclose = () => {
  stopPlaying();
  if (held.recording) stopRecording();
  else remindOfUnkept();
};
byId("name").oninput = onTyping;
byId("stop").onclick = stopRecording;
byId("record").onclick = () =>
  attempt("", async (wanted) => {
    await ask("POST", `takes/${wanted.kind}/record`, wanted);
    awaitsRecording = true;
  });
byId("recent").onclick = () =>
  attempt("Looking through the last minutes…", (wanted) => ask("POST", `takes/${wanted.kind}/recent`, wanted, SLOW_MS));
byId("upload").onclick = () => byId("file").click();
byId("file").onchange = async ({ target: field }) => {
  const files = [...field.files];
  field.value = "";
  await attempt("Uploading…", (wanted, show) => uploadAll(files, wanted, show));
  if (!dialog.open && !byId("toast-text").textContent) remindOfUnkept();
};
