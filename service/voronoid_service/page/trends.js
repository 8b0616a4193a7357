// Rate, accuracy and share flagged over time.
import { unpack } from "./api.js";
import { clock, compact, percent, shortPercent } from "./format.js";
import { Component, createRef, html } from "./html.js";
import { Card } from "./parts.js";
import { colour } from "./theme.js";

const HEIGHT = 96;
const LEAST_SECONDS = 60;

/** `lines` are the main one and a dashed one to compare it with. */
class Chart extends Component {
  box = createRef();

  componentDidMount() {
    const { tick, range, lines } = this.props;
    const axis = { stroke: () => colour("muted"), font: "11px system-ui, sans-serif", ticks: { show: false }, gap: 4 };
    const main = { stroke: () => colour("accent"), fill: () => colour("accent-wash"), width: 1.5, points: { show: false } };
    const second = { stroke: () => colour("muted"), dash: [4, 4], width: 1, points: { show: false } };
    const times = (_, splits, __, ___, step) => splits.map((time) => clock(new Date(time * 1000)).slice(0, step < 60 ? 8 : 5));
    const options = {
      width: this.box.current.clientWidth,
      height: HEIGHT,
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "trends" } },
      scales: {
        x: { range: (_, first, last) => [Math.min(first, last - LEAST_SECONDS), last] },
        y: { range: (_, low, high) => range(low, high) },
      },
      axes: [
        { ...axis, size: 20, space: 90, grid: { show: false }, values: times },
        { ...axis, size: 44, space: 22, grid: { stroke: () => colour("line"), width: 1 }, values: (_, at) => at.map(tick) },
      ],
      series: [{}, main, second].slice(0, lines.length + 1),
      hooks: { setCursor: [({ cursor }) => cursor.idx === this.state.at || this.setState({ at: cursor.idx })] },
    };
    this.plot = new uPlot(options, this.data(), this.box.current);
    this.resizer = new ResizeObserver(([{ contentRect }]) => this.plot.setSize({ width: contentRect.width, height: HEIGHT }));
    this.resizer.observe(this.box.current);
  }

  data() {
    const withGaps = (line) => Array.from(line, (value) => (Number.isNaN(value) ? null : value));
    return [this.props.times, ...this.props.lines].map(withGaps);
  }

  componentDidUpdate(before) {
    if (before !== this.props) this.plot.setData(this.data());
  }

  componentWillUnmount() {
    this.resizer.disconnect();
    this.plot.destroy();
  }

  render({ id, title, times, lines, format, note, lack }, { at }) {
    const values = lines.map((line) => line.at(at ?? -1));
    const blank = !lines[0].some(Number.isFinite);
    return html`
      <${Card} id=${id} title=${title} aside=${at != null && html`<span class="note">at ${clock(new Date(times[at] * 1000))}</span>`}>
        <p class="figure"><b>${format(values[0])}</b><span class="note">${note(values[1])}</span></p>
        <div class="chart ${blank ? "blank" : ""}">
          <div ref=${this.box} aria-hidden="true"></div>
          ${blank && html`<p class="note">${lack}</p>`}
        </div>
      <//>`;
  }
}

const Dashed = () => html`<i class="dashed" />`;

export function Trends({ trend, model }) {
  const times = unpack(trend.times, Float64Array);
  const curve = (name) => unpack(trend[name], Float32Array);
  const { flagRate } = model.settings;
  const waiting = "Waiting for traffic";
  return html`
    <div class="trends">
      <${Chart} id="rate" title="Vectors a second" times=${times} lines=${[curve("observedRate"), curve("learnedRate")]}
        format=${compact} tick=${compact} range=${(_, high) => [0, high * 1.1 || 1]} lack=${waiting}
        note=${(learned) => html`monitored <${Dashed} /> ${compact(learned)} learned`} />
      <${Chart} id="accuracy" title="Accuracy" times=${times} lines=${[curve("accuracy")]}
        format=${percent} tick=${shortPercent} range=${(low) => [Math.max(0, Math.floor(low * 10 - 0.2) / 10), 1]}
        lack=${model.judged === "0" ? "No labels have arrived" : waiting} note=${() => "of recent answers"} />
      <${Chart} id="flagged" title="Flagged as novel" times=${times} lines=${[curve("flagged"), times.map(() => flagRate)]}
        format=${percent} tick=${shortPercent} range=${(_, high) => [0, Math.min(1, Math.max(high * 1.1, flagRate * 2))]}
        lack=${model.noveltyReady ? waiting : "Novelty is not calibrated yet"}
        note=${() => html`<${Dashed} /> ${shortPercent(flagRate)} is ordinary`} />
    </div>`;
}
