// Small parts that the page shares. Users' text only ever goes into textContent and attributes, never markup.

import { request } from "./server.js";

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Writing the same text again would make a screen reader repeat it.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function ago(seconds) {
  if (seconds < 5) return "just now";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= size);
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

// Keeps the rows that stay, so that focus, open panels and half-dragged sliders survive a refresh.
export function syncRows(list, items, keyOf, create, update) {
  const old = new Map([...list.children].map((row) => [row.dataset.key, row]));
  const keys = new Set(items.map(keyOf));
  for (const [key, row] of old) if (!keys.has(key)) row.remove();
  items.forEach((item, index) => {
    const row = old.get(keyOf(item)) ?? create(item);
    row.dataset.key = keyOf(item);
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    update(row, item);
  });
}

let toastTimer;

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 4000 + 60 * text.length);
}

const STOPS = [[14, 10, 34], [44, 22, 98], [122, 42, 138], [214, 76, 116], [252, 158, 92], [255, 246, 200]];
const COLOURS = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(place));
  return [...from.map((channel, i) => channel + (to[i] - channel) * (place % 1)), 255];
});

// A picture is one byte for each band, lowest first, column after column.
function toImage({ bands, levels }) {
  const bytes = atob(levels);
  const image = new ImageData(bytes.length / bands, bands);
  for (let i = 0; i < bytes.length; i++) {
    const [column, row] = [Math.floor(i / bands), bands - 1 - (i % bands)];
    image.data.set(COLOURS[bytes.charCodeAt(i)], 4 * (row * image.width + column));
  }
  return image;
}

export function drawPicture(canvas, picture) {
  if (!picture.levels) return;
  const image = toImage(picture);
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function scrollPicture(canvas, picture, columns) {
  if (!picture.levels) return;
  if (canvas.width !== columns || canvas.height !== picture.bands) [canvas.width, canvas.height] = [columns, picture.bands];
  const image = toImage(picture);
  const context = canvas.getContext("2d");
  context.drawImage(canvas, -image.width, 0);
  context.putImageData(image, columns - image.width, 0);
}

const player = new Audio();

export function makePlayButton(button, path, label, showError) {
  button.ariaLabel = label;
  button.onclick = async () => {
    const wasPlaying = button.classList.contains("playing");
    stopPlaying();
    if (wasPlaying) return;
    try {
      const audio = await (await request("GET", path)).blob();
      URL.revokeObjectURL(player.src);
      player.src = URL.createObjectURL(audio);
      await player.play();
      button.classList.add("playing");
    } catch (error) {
      showError(error.message);
    }
  };
}

export function stopPlaying() {
  player.pause();
  document.querySelector(".playing")?.classList.remove("playing");
}

player.onended = stopPlaying;
