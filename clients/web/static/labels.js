// Ready-made sounds, which need no recording.

import { ask } from "./server.js";
import { byId, element, percent } from "./widgets.js";

// `choose` is given the label, and a name for a sound that has none yet.
export function setUpLabels(choose, showError) {
  const pick = (label) => choose(label, label.split(/[,(]/)[0].replace(/[^\p{L}\p{N} _-]/gu, "").trim().toLowerCase());
  const button = ({ label, found }) => {
    const measured = found === null ? "not measured" : `${percent(found)} found in tests`;
    return element("button", { onclick: () => pick(label) }, element("b", {}, label), element("span", {}, measured));
  };
  byId("labels").ontoggle = async () => {
    if (!byId("labels").open) return;
    try {
      const { is_installed, household, all } = await ask("GET", "labels");
      byId("no-yamnet").hidden = is_installed;
      byId("label-choice").hidden = !is_installed;
      byId("household").replaceChildren(...household.map(button));
      byId("all-labels").replaceChildren(...all.map((label) => new Option(label)));
    } catch (error) {
      showError(error.message);
    }
  };
  byId("other-label").onsubmit = (event) => {
    event.preventDefault();
    pick(byId("label").value);
  };
}
