// Recent events, newest first.
import { moment, whole } from "./format.js";
import { html } from "./html.js";
import { Card, Empty, Icon, Label, loaded } from "./parts.js";

const CAUSES = { promotion: "by a promotion", user: "by a user", learning: "by learning", upkeep: "by upkeep" };
const isRoutine = ({ cause }) => cause === "learning" || cause === "upkeep";

/** The icon, its tone and the words. */
function describe({ kind, cause, neuronId, candidateId }) {
  switch (kind) {
    case "EVENT_KIND_CANDIDATE_READY":
      return ["flag", "info", `Candidate ${candidateId} became ready`];
    case "EVENT_KIND_NEURON_ADDED":
      return ["plus", "idle", `Neuron #${neuronId} added ${CAUSES[cause]}`];
    case "EVENT_KIND_NEURON_REMOVED":
      return ["minus", "idle", `Neuron #${neuronId} removed ${CAUSES[cause]}`];
    case "EVENT_KIND_DRIFT_BEGAN":
      return ["warning", "warn", `Drift began, with the ${cause} signal highest`];
    default:
      return ["check", "good", cause === "rebaseline" ? "Drift ended with a new baseline" : "Drift ended"];
  }
}

/** A run of routine events takes one line. */
function lines({ rare, neurons }) {
  const found = [];
  for (const event of [...rare, ...neurons].sort((a, b) => Number(BigInt(b.sequence) - BigInt(a.sequence)))) {
    const last = found.at(-1);
    if (last && isRoutine(last.event) && isRoutine(event)) last.more = true;
    else found.push({ event, more: false });
  }
  return found;
}

function Line({ event, more }) {
  const [icon, tone, words] = describe(event);
  return html`
    <li>
      <span class="badge ${tone}"><${Icon} name=${icon} /></span>
      <span>${words} <${Label} label=${event.label} /> ${more && html`<span class="note">and others</span>`}</span>
      <time class="note" title="After ${whole(event.observed)} monitored vectors">${event.time ? moment(event.time) : "before the upload"}</time>
    </li>`;
}

function list(events) {
  const found = lines(events);
  if (!found.length) return html`<${Empty} title="Nothing has happened yet" />`;
  return html`<ol class="events" tabindex="0" aria-label="Events">${found.map((line) => html`<${Line} key=${line.event.sequence} ...${line} />`)}</ol>`;
}

export const Events = ({ part }) => html`<${Card} id="events" title="Recent events">${loaded(part, list)}<//>`;
