// Spectrograms, as the server sends them.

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
