// The picture of the neurons, with its views and legend.
import { layOut, step } from "./cells.js";
import { counted, inOrder, measure, percent, shortPercent, whole } from "./format.js";
import { Component, createRef, html } from "./html.js";
import { hasDots, paint } from "./paint.js";
import { Card, Empty, Name, loaded } from "./parts.js";
import { LABEL_COLOURS, VIRIDIS, theme } from "./theme.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function trafficByLabel(neurons) {
  const shares = new Map();
  for (const { label, traffic } of neurons) shares.set(label, (shares.get(label) ?? 0) + traffic);
  return shares;
}

/** The busiest labels get the colours. A label keeps its own until it is gone, or another is twice as busy. */
function assignColours(shares, earlier) {
  const weight = (label) => shares.get(label) * (earlier.has(label) ? 2 : 1);
  const ranked = [...shares.keys()].filter((label) => label !== null).sort((a, b) => weight(b) - weight(a));
  const labels = ranked.slice(0, LABEL_COLOURS.length).sort(inOrder);
  const free = LABEL_COLOURS.filter((colour) => !labels.some((label) => earlier.get(label) === colour));
  return new Map(labels.map((label) => [label, earlier.get(label) ?? free.shift()]));
}

/** For a view that shades cells: each neuron's level, and the words at the two ends of the scale. */
function scaleOf(view, neurons) {
  if (view === "Label") return null;
  const values = neurons.map((neuron) => (view === "Traffic" ? neuron.traffic : neuron.distance));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (view === "Traffic") {
    return { level: ({ traffic }) => Math.sqrt(traffic / high), ends: ["0%", `${shortPercent(high)} of recent hits`] };
  }
  return { level: ({ distance }) => (distance - low) / (high - low), ends: [measure(low), `${measure(high)} to the neighbours`] };
}

function Legend({ scale, shares, colours }) {
  if (scale) {
    const background = `linear-gradient(to right, ${VIRIDIS})`;
    return html`<p class="legend note">${scale.ends[0]}<i class="ramp" style=${{ background }} />${scale.ends[1]}</p>`;
  }
  const entry = (name, share, background) => html`<li><i style=${{ background }} />${name}<span class="note">${percent(share)}</span></li>`;
  const others = [...shares].filter(([label]) => label !== null && !colours.has(label));
  const rest = [others.length && counted(others.length, "other label"), shares.has(null) && "no label"].filter(Boolean);
  return html`
    <ul class="legend" aria-label="Labels, and their shares of recent hits">
      ${[...colours].map(([label, colour]) => entry(html`<${Name} text=${label} />`, shares.get(label), colour))}
      ${rest.length > 0 && entry(rest.join(" or "), others.reduce((sum, [, share]) => sum + share, shares.get(null) ?? 0))}
    </ul>`;
}

function Caption({ picture: { topology, varianceShown, neurons, total }, shaded, anyMoved }) {
  const words = [topology ? "The map's grid." : `A projection that shows ${shortPercent(varianceShown)} of the neurons' variance.`];
  if (total > neurons.length) words.push(`The ${whole(neurons.length)} busiest of ${whole(total)}.`);
  if (hasDots(neurons.length, shaded)) words.push("Dots grow with traffic.");
  if (anyMoved) words.push("Rings mark those whose traffic changed.");
  return words.join(" ");
}

const Details = ({ neuron: { id, label, hits, traffic, distance } }) => html`
  <b>#${id}</b> ${label !== null && html`<span class="tag"><${Name} text=${label} /></span>`}
  ${` ${counted(hits, "hit")} · ${shortPercent(traffic)} of recent hits`}
  ${distance !== undefined && ` · ${measure(distance)} to the neighbours`}`;

class Picture extends Component {
  canvas = createRef();
  colours = new Map();

  componentDidMount() {
    this.resizer = new ResizeObserver(([{ contentRect }]) => this.setState({ box: contentRect }));
    this.resizer.observe(this.canvas.current);
  }

  componentWillUnmount() {
    this.resizer.disconnect();
  }

  componentDidUpdate() {
    const { picture, view, moved } = this.props;
    const { box, chosen } = this.state;
    const inputs = [picture, view, box, chosen, theme(), moved.join()];
    if (!box || inputs.every((input, at) => input === this.painted?.[at])) return;
    if (picture !== this.painted?.[0] || box !== this.painted[2]) this.layout = layOut(picture, box.width, box.height);
    this.painted = inputs;
    const canvas = this.canvas.current;
    [canvas.width, canvas.height] = [box.width * devicePixelRatio, box.height * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    paint(context, this.layout, { level: this.scale?.level, colours: this.colours, moved: new Set(moved), chosen: this.chosenCell });
  }

  get chosenCell() {
    return this.layout?.cells.find((cell) => cell.neuron.id === this.state.chosen);
  }

  choose(cell) {
    if (cell?.neuron.id !== this.state.chosen) this.setState({ chosen: cell?.neuron.id });
  }

  onKey = (event) => {
    if (event.key === "Escape") this.choose();
    if (!ARROWS[event.key] || event.altKey || !this.layout) return;
    event.preventDefault();
    const { cells, nearest } = this.layout;
    const { width, height } = this.state.box;
    this.choose(this.chosenCell ? step(cells, this.chosenCell, ARROWS[event.key]) : cells[nearest(width / 2, height / 2)]);
  };

  render({ picture, view, moved }, { chosen }) {
    const shares = trafficByLabel(picture.neurons);
    const neuron = picture.neurons.find(({ id }) => id === chosen);
    this.colours = assignColours(shares, this.colours);
    this.scale = scaleOf(view, picture.neurons);
    return html`
      <canvas ref=${this.canvas} class="picture" tabindex="0" role="application"
        aria-label="${counted(picture.neurons.length, "neuron")}. The arrow keys move between them."
        onPointerMove=${(event) => this.choose(this.layout?.cells[this.layout.nearest(event.offsetX, event.offsetY)])}
        onPointerLeave=${() => this.choose()} onBlur=${() => this.choose()} onKeyDown=${this.onKey} />
      <p class="caption ${neuron ? "" : "note"}" aria-live=${neuron ? "polite" : "off"}>
        ${neuron ? html`<${Details} neuron=${neuron} />` : html`<${Caption} picture=${picture} shaded=${this.scale} anyMoved=${moved.length > 0} />`}
      </p>
      <${Legend} scale=${this.scale} shares=${shares} colours=${this.colours} />`;
  }
}

export class Neurons extends Component {
  render({ part, moved }, { wanted }) {
    const picture = part?.value;
    const offered = { Label: picture?.labels.length, "U-matrix": picture?.topology, Traffic: true };
    const views = picture?.neurons.length ? Object.keys(offered).filter((view) => offered[view]) : [];
    const view = views.includes(wanted) ? wanted : views[0];
    const buttons = views.map((name) => html`
      <button key=${name} aria-pressed=${name === view} onClick=${() => this.setState({ wanted: name })}>${name}</button>`);
    const show = () =>
      view
        ? html`<${Picture} picture=${picture} view=${view} moved=${moved.map((shift) => shift.neuronId)} />`
        : html`<${Empty} title="No neurons yet">They start from the first vectors that the model learns.<//>`;
    return html`
      <${Card} id="neurons" title="Neurons" aside=${views.length > 1 && html`<div class="switch" role="group" aria-label="Colour by">${buttons}</div>`}>
        ${loaded(part, show)}
      <//>`;
  }
}
