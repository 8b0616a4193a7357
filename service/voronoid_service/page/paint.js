// Paints cells on a canvas.
import { colour, shade } from "./theme.js";

const LONGEST_CAPTION = 18;
const FEW_CELLS = 1024;

/** On a fine grid they would hide the shades. */
export const hasDots = (cellCount, shaded) => !shaded || cellCount <= FEW_CELLS;

function trace(context, outline) {
  context.beginPath();
  for (const [x, y] of outline) context.lineTo(x, y);
  context.closePath();
}

function disc(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

/** Each label once, by the neuron nearest to the middle of its traffic, so that colour is never the only cue. */
function writeLabels(context, cells, colours, radiusOf) {
  const taken = [];
  const { clientWidth, clientHeight } = context.canvas;
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const label of colours.keys()) {
    const own = cells.filter((cell) => cell.neuron.label === label);
    const mean = (axis) => own.reduce((sum, cell) => sum + cell.point[axis], 0) / own.length;
    const [middleX, middleY] = [mean(0), mean(1)];
    const gap = ({ point }) => Math.hypot(point[0] - middleX, point[1] - middleY);
    const letters = [...label];
    const caption = letters.length > LONGEST_CAPTION ? `${letters.slice(0, LONGEST_CAPTION - 1).join("")}…` : label;
    const width = context.measureText(caption).width + 12;
    const box = (cell) => ({
      x: Math.min(Math.max(cell.point[0], width / 2 + 2), clientWidth - width / 2 - 2),
      y: Math.min(cell.point[1] + radiusOf(cell) + 13, clientHeight - 12),
      width,
    });
    const isFree = ({ x, y }) => taken.every((other) => Math.abs(other.y - y) > 20 || Math.abs(other.x - x) > (other.width + width) / 2 + 2);
    const hides = ({ x, y }, cell) =>
      Math.abs(cell.point[0] - x) < width / 2 + radiusOf(cell) && Math.abs(cell.point[1] - y) < 9 + radiusOf(cell);
    const places = own.sort((a, b) => gap(a) - gap(b)).map(box).filter(isFree);
    const place = places.slice(0, 16).find((each) => !cells.some((cell) => hides(each, cell))) ?? places[0];
    if (!place) continue;
    taken.push(place);
    context.beginPath();
    context.roundRect(place.x - width / 2, place.y - 9, width, 18, 4);
    Object.assign(context, { fillStyle: colour("surface"), strokeStyle: colours.get(label), lineWidth: 1 });
    context.fill();
    context.stroke();
    context.fillStyle = colour("text");
    context.fillText(caption, place.x, place.y + 0.5);
  }
}

/** `level` gives a neuron's place on the colour scale. Without it, `colours` has those of the labels. */
export function paint(context, { cells, pitch }, { level, colours, moved, chosen }) {
  const busiest = Math.max(...cells.map((cell) => cell.neuron.traffic)) || 1;
  const largest = Math.min(Math.max(pitch * 0.36, 1.5), 18);
  const radiusOf = ({ neuron }) => Math.max(largest * Math.sqrt(neuron.traffic / busiest), Math.min(largest / 4, 2));
  const fillOf = ({ neuron }) => (level ? shade(level(neuron)) : (colours.get(neuron.label) ?? colour("unlabelled")));

  Object.assign(context, { strokeStyle: colour("surface"), lineWidth: Math.min(Math.max(pitch / 24, 0.3), 2) });
  for (const cell of cells) {
    trace(context, cell.outline);
    Object.assign(context, { fillStyle: fillOf(cell), globalAlpha: level ? 1 : cells.length > FEW_CELLS ? 0.6 : 0.3 });
    context.fill();
    context.globalAlpha = 1;
    context.stroke();
  }
  Object.assign(context, { strokeStyle: "rgb(0 0 0 / 0.45)", lineWidth: 1 });
  for (const cell of hasDots(cells.length, level) ? cells : []) {
    disc(context, cell.point, radiusOf(cell) * (level ? 0.6 : 1));
    context.fillStyle = level ? "rgb(255 255 255 / 0.85)" : fillOf(cell);
    context.fill();
    if (level) context.stroke();
  }

  function emphasise() {
    for (const [name, lineWidth] of [["surface", 4.5], ["text", 2]]) {
      Object.assign(context, { strokeStyle: colour(name), lineWidth, lineJoin: "round" });
      context.stroke();
    }
  }
  for (const cell of cells.filter(({ neuron }) => moved.has(neuron.id))) {
    disc(context, cell.point, radiusOf(cell) + 4);
    emphasise();
  }
  if (!level) writeLabels(context, cells, colours, radiusOf);
  if (chosen) {
    trace(context, chosen.outline);
    emphasise();
  }
}
