// The daemon's questions, one at a time. The card never opens by itself later, which would move the rows below it.

import { change, toast } from "./changes.js";
import { askName, saveCorrection } from "./naming.js";
import { drawPicture } from "./pictures.js";
import { makePlayButton, stopPlaying } from "./player.js";
import { ask, askInTurn } from "./server.js";
import { byId, clock, ignoreTaps, percent, setText, whileBusy } from "./widgets.js";

const card = byId("questions");
const form = byId("question");
const play = form.querySelector(".play");
let shown, drawn, turn;
let isFirst = true;

export function showQuestions({ questions, history_s }) {
  card.hidden = !history_s;
  if (isFirst) card.open = questions > 0;
  isFirst = false;
  if (questions && card.open) refresh();
  else show({ count: questions, question: null });
}

async function refresh() {
  const own = (turn = {});
  const reply = await ask("GET", `question?${new URLSearchParams({ shown: shown?.id ?? "" })}`).catch(() => {});
  if (reply && own === turn) show(reply); // the overview says what is wrong with the daemon
}

function show({ count, question }) {
  if (question?.id !== shown?.id) {
    if (play.classList.contains("playing")) stopPlaying();
    ignoreTaps(form);
  }
  shown = question;
  setText(byId("questions-count"), String(count || "none"));
  card.classList.toggle("waiting", count > 0);
  byId("no-questions").hidden = count > 0;
  form.hidden = !question;
  if (!question) return;
  const { id, text, name, confidence, was_detected, guess, time, input } = question;
  const score = name && `${was_detected ? "detected" : "not detected"}, ${percent(confidence)}`;
  setText(byId("question-text"), text);
  setText(byId("question-facts"), [`${name ? "" : "Last at "}${clock(time)}`, input, score].filter(Boolean).join(" · "));
  const labels = name ? { yes: "Yes", no: "No", named: "It was…" } : { guess: guess && `It is ${guess}`, named: "Name it…", ignore: "Ignore it" };
  for (const button of form.querySelectorAll("[value]:not([value=skip])")) {
    button.hidden = !labels[button.value];
    setText(button, labels[button.value] || "");
  }
  if (drawn !== id) draw((drawn = id));
}

async function draw(id) {
  const canvas = play.querySelector("canvas");
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  const picture = await askInTurn(`questions/${id}/picture`).catch(() => void (drawn = undefined));
  if (picture && drawn === id) drawPicture(canvas, picture);
}

async function answer(choice) {
  const { id, guess } = shown;
  const name = choice === "named" ? await askName() : choice === "guess" ? guess : "";
  if (name === undefined) return;
  const unnamed = choice === "named" ? "no" : choice;
  const save = (name, is_sure) => change("POST", `questions/${id}/answer`, { answer: name ? "named" : unnamed, name, is_sure });
  await saveCorrection(save, name);
  await refresh();
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) {
    (shown ? play : card.firstElementChild).focus({ preventScroll: true });
  }
}

makePlayButton(play, () => `questions/${shown.id}/audio`, "Play this sound", toast);
for (const button of form.querySelectorAll("[value]")) button.onclick = () => whileBusy(form, () => answer(button.value));
card.ontoggle = () => card.open && refresh();
