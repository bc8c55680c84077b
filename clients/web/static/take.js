// One take, saved or not: its picture, its learnt part, and the sliders that set that part.

import { confirm } from "./changes.js";
import { drawPicture } from "./pictures.js";
import { makePlayButton } from "./player.js";
import { SLOW_MS, ask, askInTurn } from "./server.js";
import { element, fromTemplate, showFailure, watchSlider } from "./widgets.js";

// The row gets the event "inspected" with the take's details, whenever they arrive or change.
// `row.saveShownPart()` saves what the sliders show, if they were moved, and tells whether the take can then be kept.
export function createTakeRow(path, title) {
  const row = fromTemplate("take-row");
  const part = (selector) => row.querySelector(selector);
  const [from, to] = row.querySelectorAll("input");
  const showError = (text) => showFailure(part(".error"), text);
  const isEditing = () => !part(".part").hidden;
  const shownPart = () => [Number(from.value), Number(to.value)];
  let take, partAtOpening;

  function underline(spans) {
    const share = (seconds) => `${(100 * seconds) / take.duration_s}%`;
    const line = ([start, stop]) => {
      const span = element("span");
      Object.assign(span.style, { left: share(start), width: share(stop - start) });
      return span;
    };
    part(".learnt").replaceChildren(...spans.map(line));
  }

  function show(details) {
    take = details;
    part(".description").textContent = take.description;
    part(".note").textContent = [take.has_part && "You set the learnt part.", take.note].filter(Boolean).join(" ");
    part(".error").textContent = take.problem ?? "";
    drawPicture(part("canvas"), take.picture);
    underline(take.learnt_s);
    part(".set-part").disabled = false;
    row.dispatchEvent(new CustomEvent("inspected", { detail: take }));
  }

  function showSliders() {
    for (const slider of [from, to]) slider.previousElementSibling.lastChild.textContent = `${Number(slider.value).toFixed(2)} s`;
    underline([[Number(from.value), Math.max(from.value, to.value)]]);
  }

  function edit(isOpen) {
    part(".part").hidden = !isOpen;
    part(".set-part").ariaExpanded = isOpen;
    from.max = to.max = Math.ceil(take.duration_s / from.step) * from.step;
    [from.value, to.value] = [take.learnt_s.at(0)?.[0] ?? 0, take.learnt_s.at(-1)?.[1] ?? to.max];
    partAtOpening = String(shownPart());
    if (isOpen) showSliders();
    else underline(take.learnt_s);
  }

  async function savePart(part_s) {
    try {
      const reply = await ask("PUT", `${path}/part`, { part_s }, SLOW_MS);
      show(reply);
      if (reply.change) confirm(reply);
      edit(false);
      part(".set-part").focus();
      return !take.problem;
    } catch (error) {
      showError(error.message);
      return false;
    }
  }

  async function inspect() {
    try {
      show(await askInTurn(path));
      if (document.activeElement === part(".retry")) part(".play").focus();
    } catch (error) {
      part(".error").textContent = error.message;
    }
    part(".retry").hidden = Boolean(take);
  }

  const playedRange = () => new URLSearchParams({ from_ms: Math.round(1000 * from.value), to_ms: Math.round(1000 * to.value) });
  part(".title").textContent = title;
  makePlayButton(part(".play"), () => `${path}/audio?${isEditing() ? playedRange() : ""}`, `Play ${title}`, showError);
  for (const slider of [from, to]) watchSlider(slider, { show: showSliders });
  part(".set-part").onclick = () => edit(!isEditing());
  part(".save-part").onclick = () => savePart(shownPart());
  part(".clear-part").onclick = () => savePart(null);
  part(".retry").onclick = inspect;
  row.saveShownPart = async () => !isEditing() || String(shownPart()) === partAtOpening || savePart(shownPart());
  inspect();
  return row;
}
