// Small pieces that several views use.
import { readLabel } from "./api.js";
import { measure, sentence } from "./format.js";
import { html } from "./html.js";

const ICONS = {
  check: "M3 8.5l3.2 3L13 4.5",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.6v.1",
  cross: "M4 4l8 8M12 4l-8 8",
  hourglass: "M4 2h8M4 14h8M5 2c0 5 6 7 6 12M11 2c0 5-6 7-6 12",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  question: "M5.5 5.5a2.5 2.5 0 1 1 3.6 2.2C8.4 8.1 8 8.5 8 9.5M8 12.5v.1",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  flag: "M4 14V2.5h8.5L10.5 5.5l2 3H4",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5.5l3-2.5M8 9l5-4M8 12.5l6-4.7",
};

/** Each has a shape and a word as well as a colour. */
export const STATES = {
  MODEL_STATE_DAMAGED: { word: "Damaged", tone: "bad", icon: "cross" },
  MODEL_STATE_STORE_FAILING: { word: "Failing to store", tone: "bad", icon: "cross" },
  MODEL_STATE_DRIFTING: { word: "Drifting", tone: "warn", icon: "warning" },
  MODEL_STATE_WARMING_UP: { word: "Warming up", tone: "idle", icon: "hourglass" },
  MODEL_STATE_FINE: { word: "Fine", tone: "good", icon: "check" },
  frozen: { word: "Frozen", tone: "info", icon: "pause" },
  unknown: { word: "Unknown", tone: "idle", icon: "question" },
};

export const KINDS = { kohonen: "Kohonen layer", som: "Map", lvq: "LVQ" };

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export function Badge({ state, count }) {
  const { word, tone, icon } = STATES[state];
  return html`<span class="badge ${tone}"><${Icon} name=${icon} />${count ? `${count} ${word.toLowerCase()}` : word}</span>`;
}

/** What was last heard is not shown as true while the server is out of reach. */
export const Badges = ({ state, frozen, stale }) => html`
  <span class="badges">
    <${Badge} state=${stale ? "unknown" : state} />${frozen && !stale && html`<${Badge} state="frozen" />`}
  </span>`;

export const Card = ({ id, title, aside, children }) => html`
  <section class="card" id=${id} aria-labelledby="${id}-title" tabindex="-1">
    <header><h2 id="${id}-title">${title}</h2>${aside}</header>
    ${children}
  </section>`;

export const Empty = ({ title, children }) => html`<div class="empty"><strong>${title}</strong><div>${children}</div></div>`;

export const Loading = () => html`<div class="empty loading" role="status">Loading…</div>`;

/** One part of a ModelFeed, once it has come. */
export function loaded(part, show) {
  if (part?.error?.status) return html`<${Empty} title="This could not be read">${sentence(part.error.message)}<//>`;
  return part?.value ? show(part.value) : html`<${Loading} />`;
}

/** A user's text, which cannot turn the words around it from right to left. */
export const Name = ({ text }) => html`<bdi class="name" title=${text}>${text}</bdi>`;

export function Label({ label }) {
  const text = readLabel(label);
  return text !== null && html`<bdi class="name tag" title=${text}>${text}</bdi>`;
}

/** Rows of a name and two values. */
export const Shifts = ({ heads, rows, format }) =>
  rows.length > 0 &&
  html`<table class="shifts">
    <thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead>
    <tbody>
      ${rows.map(([name, before, now]) => html`
        <tr>
          <th scope="row">${name}</th>
          <td>${format(before)}</td>
          <td><b>${format(now)}</b> <span class="arrow" aria-hidden="true">${now > before ? "▲" : "▼"}</span></td>
        </tr>`)}
    </tbody>
  </table>`;

export function FeatureShifts({ heads, features }) {
  const row = ({ name, column, reference, current }) => [html`<${Name} text=${name ?? `column ${column}`} />`, reference, current];
  return html`<${Shifts} heads=${heads} rows=${features.map(row)} format=${measure} />`;
}
