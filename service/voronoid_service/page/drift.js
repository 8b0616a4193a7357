// Drift scores against their thresholds, and what moved.
import { percent, score, twoPlaces, whole } from "./format.js";
import { html } from "./html.js";
import { Card, Empty, FeatureShifts, Label, Shifts } from "./parts.js";

export const SIGNALS = {
  winners: { tests: "mix of inputs", alarm: "Inputs come in new proportions." },
  cell: { tests: "rise at one neuron", alarm: "Traffic has risen near one neuron, as it does for a new kind of input." },
  activation: { tests: "distance to neurons", alarm: "Inputs lie further from the neurons than before, or nearer." },
  correlation: { tests: "links of features", alarm: "Features that moved together no longer do." },
  features: { tests: "shift in a feature", alarm: "A feature's mean has shifted." },
  accuracy: { tests: "wrong answers", alarm: "More answers are wrong." },
};

/** The threshold is in the middle, and no score is too large for the bar. */
const reach = (value) => (value <= 1 ? value / 2 : 1 - 0.5 / Math.sqrt(value));

const Score = ({ signal, value }) => html`
  <tr class=${value > 1 ? "over" : ""}>
    <th scope="row">${signal} <span class="note">${SIGNALS[signal].tests}</span></th>
    <td><div class="meter"><i style=${{ width: `${100 * reach(value ?? 0)}%` }} /></div></td>
    <td class="number" title=${value === undefined ? "Too few labels to tell" : null}>${score(value)}</td>
  </tr>`;

function Moved({ details: { labels, moved, features } }) {
  const shares = (shifts, name) => shifts.map((shift) => [name(shift), shift.referenceShare, shift.currentShare]);
  const label = (shift) => html`<${Label} label=${shift.label} />`;
  const neuron = (shift) => html`#${shift.neuronId} ${label(shift)}`;
  if (!(labels.length || moved.length || features.length)) return null;
  return html`
    <div class="moved">
      <${Shifts} heads=${["Label", "was", "now"]} rows=${shares(labels, label)} format=${percent} />
      <${Shifts} heads=${["Neuron", "was", "now"]} rows=${shares(moved, neuron)} format=${percent} />
      <${FeatureShifts} heads=${["Feature", "was", "now"]} features=${features} />
    </div>`;
}

export function DriftCard({ drift, details, settings }) {
  if (!drift.ready) {
    return html`
      <${Card} id="drift" title="Drift">
        <${Empty} title="Not watched yet">
          The reference takes ${whole(settings.baselineSize)} monitored vectors, once the model has settled.
        <//>
      <//>`;
  }
  const sizes = [`PSI ${twoPlaces(drift.psi)}`, `distance ${score(drift.distanceRatio)}× the reference`];
  if (drift.accuracy) sizes.push(`accuracy ${percent(drift.accuracy.reference)} → ${percent(drift.accuracy.current)}`);
  return html`
    <${Card} id="drift" title="Drift" aside=${html`<span class="note">A score past the line, at 1, raises the alarm</span>`}>
      <table class="scores">
        <tbody>${Object.keys(SIGNALS).map((signal) => html`<${Score} signal=${signal} value=${drift.scores[signal]} />`)}</tbody>
      </table>
      <p class="note">${sizes.join(" · ")}</p>
      ${details && html`<${Moved} details=${details} />`}
    <//>`;
}
