// Small parts that the page shares. Users' text only ever goes into textContent and attributes, never markup.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Writing the same text again would make a screen reader repeat it.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// The middle of the screen is clear of the header, the keyboard and the toast.
export function showFailure(element, text) {
  setText(element, text);
  if (text) element.scrollIntoView({ block: "center" });
}

const GUARD_MS = 700;

// A tap this soon after a change was aimed at what was there before it.
export function ignoreTaps(element) {
  element.classList.add("changing");
  clearTimeout(element.guard);
  element.guard = setTimeout(() => element.classList.remove("changing"), GUARD_MS);
}

// Runs `work` once, however often the buttons in `element` are pressed meanwhile.
export async function whileBusy(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = true;
  try {
    return await work();
  } finally {
    element.ariaBusy = false;
    ignoreTaps(element);
  }
}

export const isToday = (date) => date.toDateString() === new Date().toDateString();
export const dayName = (date) => date.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });

export function clock(unixTime, timeStyle = "short") {
  const date = new Date(1000 * unixTime);
  const time = date.toLocaleTimeString([], { timeStyle });
  return isToday(date) ? time : `${dayName(date)}, ${time}`;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Number((seconds / 3600).toFixed(1))} h`;
}

// Keeps the rows that stay, so that focus, open panels and half-dragged sliders survive a refresh.
export function syncRows(list, items, keyOf, create, update = () => {}) {
  const old = new Map([...list.children].map((row) => [row.dataset.key, row]));
  const keys = items.map((item) => String(keyOf(item)));
  if ([...old.keys()].some((key, index) => key !== keys[index])) ignoreTaps(list);
  const staying = new Set(keys);
  for (const [key, row] of old) if (!staying.has(key)) row.remove();
  items.forEach((item, index) => {
    const row = old.get(keys[index]) ?? create(item);
    row.dataset.key = keys[index];
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    update(row, item);
  });
}

// `options` are [value, text].
export function setOptions(select, options) {
  syncRows(select, options, ([value]) => value, ([value]) => new Option("", value), (option, [, text]) => setText(option, text));
}

// A field for choosing an input is shown only where the config has `inputs:`.
export function offerInputs(select, inputs, first = []) {
  select.closest("label").hidden = !inputs.length;
  setOptions(select, [...first, ...inputs.map((name) => [name, name])]);
}

const REPORT_MS = 2000; // a report from before a change may arrive this long after it

export function watchSwitch(box, save) {
  box.onclick = () => box.parentElement.ariaBusy !== "true";
  box.onchange = async () => {
    box.heldUntil = Infinity;
    if (!(await whileBusy(box.parentElement, () => save(box.checked)))) box.checked = !box.checked;
    box.heldUntil = performance.now() + REPORT_MS;
  };
}

export function setSwitch(box, isOn) {
  if (performance.now() > (box.heldUntil ?? 0)) box.checked = isOn;
}

const SCROLL_PX = 8;
const SETTLE_MS = 500; // arrow keys change a slider many times in a row

// A browser moves a slider to the finger at once, also when the finger goes on to scroll. Such a change is taken back.
export function watchSlider(slider, { show, commit = () => {} }) {
  let touch, timer;
  const restore = () => {
    slider.value = touch.value;
    show();
  };
  slider.onpointerdown = ({ pointerType, clientX, clientY }) => {
    if (pointerType !== "mouse") touch = { x: clientX, y: clientY, value: slider.value, isScroll: null };
    slider.dataset.held = "";
  };
  slider.onpointercancel = () => {
    if (touch) touch.isScroll ??= true;
  };
  const follow = ({ touches: [{ clientX, clientY }] }) => {
    if (!touch) return;
    const [across, along] = [Math.abs(clientY - touch.y), Math.abs(clientX - touch.x)];
    if (Math.max(across, along) > SCROLL_PX) touch.isScroll ??= across > along;
    if (touch.isScroll) restore();
  };
  const release = () => {
    const ended = touch;
    if (ended?.isScroll) restore();
    touch = undefined;
    if (ended && slider.value !== ended.value) settle();
    else if (!timer) delete slider.dataset.held;
  };
  const settle = () => {
    slider.dataset.held = "";
    clearTimeout(timer);
    const own = (timer = setTimeout(async () => {
      await commit();
      if (timer !== own) return;
      timer = undefined;
      delete slider.dataset.held;
    }, SETTLE_MS));
  };
  slider.addEventListener("touchmove", follow, { passive: true });
  for (const type of ["touchend", "touchcancel", "pointerup"]) slider.addEventListener(type, release);
  slider.oninput = () => {
    if (touch?.isScroll) return restore();
    show();
    if (!touch) settle();
  };
}
