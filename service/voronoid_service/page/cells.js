// A picture's neurons, and the cell that each gets in a box.
import { unpack } from "./api.js";
import { Delaunay } from "./vendor/d3-delaunay-6.0.6/d3-delaunay.min.mjs";

const hexagonCorner = (at) => [Math.sin((at * Math.PI) / 3) / Math.sqrt(3), Math.cos((at * Math.PI) / 3) / Math.sqrt(3)];
const CORNERS = {
  rectangular: [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]],
  hexagonal: [0, 1, 2, 3, 4, 5].map(hexagonCorner),
};

export function readPicture(message) {
  const { texts, numbers, codes } = message.labels;
  const labels = [...texts, ...numbers];
  const [ids, hits] = [message.ids, message.hits].map((bytes) => unpack(bytes, BigInt64Array));
  const [places, traffic, distances] = [message.positions.data, message.traffic, message.uMatrix].map((bytes) => unpack(bytes, Float32Array));
  const neurons = Array.from(unpack(codes, Int32Array), (code, at) => ({
    id: String(ids[at]),
    label: labels[code] ?? null,
    x: places[2 * at],
    y: places[2 * at + 1],
    hits: hits[at],
    traffic: traffic[at],
    distance: distances[at],
  }));
  const { topology, varianceShown, revision } = message;
  return { neurons, labels, numbered: numbers.length > 0, total: Number(message.neurons), topology, varianceShown, revision };
}

function extent(values, margin) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, length: high - low + 2 * margin };
}

/** Both axes have the same scale, or a cell would not be the points that are nearest to its neuron. */
export function layOut({ neurons, topology }, width, height) {
  const corners = CORNERS[topology];
  const [across, down] = ["x", "y"].map((axis) => extent(neurons.map((neuron) => neuron[axis]), corners ? 0.6 : 0));
  const border = corners ? 0 : Math.max(24, height / Math.sqrt(neurons.length) / 2.5);
  const fit = Math.min((width - border) / across.length, (height - border) / down.length);
  const scale = Number.isFinite(fit) ? fit * (corners ? 1 : 0.94) : 1;
  const points = neurons.map(({ x, y }) => [
    width / 2 + (x - across.middle) * scale,
    height / 2 + (y - down.middle) * scale * (corners ? 1 : -1),
  ]);
  const delaunay = Delaunay.from(points);
  const voronoi = corners ? null : delaunay.voronoi([0, 0, width, height]);
  const outline = ([x, y], at) => (corners ? corners.map(([dx, dy]) => [x + dx * scale, y + dy * scale]) : voronoi.cellPolygon(at));
  return {
    cells: neurons.map((neuron, at) => ({ neuron, point: points[at], outline: outline(points[at], at) ?? [] })),
    /** The width of a typical cell. */
    pitch: corners ? scale : Math.sqrt((width * height) / neurons.length) * 0.6,
    nearest: (x, y) => delaunay.find(x, y),
  };
}

/** The cell that an arrow key leads to: near, and not far to the side. */
export function step(cells, from, [dx, dy]) {
  let [best, least] = [from, Infinity];
  for (const cell of cells) {
    const [x, y] = [cell.point[0] - from.point[0], cell.point[1] - from.point[1]];
    const ahead = x * dx + y * dy;
    const cost = ahead + 2 * Math.abs(x * dy - y * dx);
    if (ahead > 0.01 && cost < least) [best, least] = [cell, cost];
  }
  return best;
}
