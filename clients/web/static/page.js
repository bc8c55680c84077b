// Unlocks the page, and keeps it up to date while it is in view.

import { showArchive } from "./archive.js";
import { showLearnt } from "./changes.js";
import { openClasses, showClasses } from "./classes.js";
import { HeardList } from "./heard.js";
import { showHistory } from "./history.js";
import { refreshLive, setUpLive, showLive, showState } from "./live.js";
import { offerNames } from "./naming.js";
import { showPauses } from "./pause.js";
import { showPhone } from "./phone.js";
import { showQuestions } from "./questions.js";
import { Locked, ask, offerSecret } from "./server.js";
import { setUpTeaching } from "./teach.js";
import { byId, clock, setText } from "./widgets.js";

const LIVE_MS = 240;
const OVERVIEW_MS = 2000;

const recent = new HeardList(byId("recent-list"));
const linked = new HeardList(byId("linked-list"));
const linkedId = new URLSearchParams(location.search).get("detection");
let overview, timer, announced;
let overviewDue = 0;

function showLock(locked, reason = "") {
  if (locked && overview) return location.reload(); // which leaves nothing of the house in the page
  byId("lock").hidden = !locked;
  byId("state").hidden = locked;
  byId("board").hidden = byId("teach-open").hidden = !overview;
  setText(byId("lock-error"), reason);
  if (locked) showState({ state: "", problems: [] });
  else byId("secret").value = "";
}

function showOverview() {
  setText(byId("host"), overview.host);
  showState(overview);
  setUpLive(overview);
  showClasses(overview.classes);
  offerNames(overview.classes);
  showQuestions(overview);
  showPauses(overview);
  showPhone(overview);
  showArchive(overview);
  showLearnt(overview.learnt);
  setUpTeaching(overview);
}

// Not awaited, since a frozen daemon delays it and must not delay the state.
async function refreshLists() {
  if (linkedId) linked.refresh();
  await recent.refresh();
  const newest = recent.latest?.[0]?.members[0];
  if (announced !== undefined && newest?.kind === "event" && newest.id !== announced) {
    byId("announcer").textContent = `Heard ${newest.name} at ${clock(newest.time, "medium")}`;
  }
  if (recent.latest) announced = newest?.id ?? null;
  showHistory(overview, announced);
}

async function refresh() {
  if (performance.now() >= overviewDue) {
    overviewDue = performance.now() + OVERVIEW_MS;
    overview = await ask("GET", `overview?${new URLSearchParams(openClasses().map((name) => ["open", name]))}`);
    showLock(false);
    showOverview();
    refreshLists();
  }
  if (["stopped", "frozen"].includes(overview.state)) showLive(null);
  else await refreshLive();
}

async function poll() {
  let pause = LIVE_MS;
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    overviewDue = 0;
    if (error instanceof Locked) return showLock(true, error.message);
    showLock(false);
    showState({ state: "unreachable", problems: [error.message] });
    showLive(null);
    pause = OVERVIEW_MS;
  }
  clearTimeout(timer);
  timer = setTimeout(poll, pause);
}

function unlock(linkOrSecret) {
  offerSecret(linkOrSecret);
  history.replaceState(null, "", location.pathname + location.search); // keeps the secret off the screen
  poll();
}

byId("lock").onsubmit = (event) => {
  event.preventDefault();
  unlock(byId("secret").value);
};
addEventListener("hashchange", () => unlock(location.hash));
addEventListener("stale", () => (overviewDue = 0));
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--header", `${target.offsetHeight}px`);
}).observe(document.querySelector("header"));
byId("linked-list").hidden = !linkedId;
linked.setQuery({ id: linkedId });
unlock(location.hash);
