// One model: its verdict, its controls, and the cards below them.
import { Confirm, QUESTIONS } from "./confirm.js";
import { Confusion } from "./confusion.js";
import { DriftCard, SIGNALS } from "./drift.js";
import { Events } from "./events.js";
import { compact, counted, sentence } from "./format.js";
import { Component, html } from "./html.js";
import { Neurons } from "./neurons.js";
import { Badges, Icon, KINDS, Name, STATES } from "./parts.js";
import { Queue } from "./queue.js";
import { Trends } from "./trends.js";

/** A headline, and what follows from it. */
function verdict({ state, fault, model, drift }) {
  switch (state) {
    case "MODEL_STATE_DAMAGED":
      return ["The stored model cannot be read.", `${sentence(fault)} Roll it back to a snapshot, or delete it.`];
    case "MODEL_STATE_STORE_FAILING":
      return ["Changes are refused.", sentence(fault)];
    case "MODEL_STATE_DRIFTING": {
      const [signal, score] = Object.entries(drift.scores).sort((a, b) => b[1] - a[1])[0];
      const age = counted(BigInt(model.observed) - BigInt(drift.since), "vector");
      const cause = score > 1 ? SIGNALS[signal].alarm : "The scores are back below their thresholds, but have yet to stay calm.";
      return [`The traffic has differed from its reference for ${age}.`, cause];
    }
    case "MODEL_STATE_WARMING_UP":
      return ["Too early to judge.", drift.ready ? "Novelty is not calibrated, so nothing is flagged yet." : "The model is still recording what normal traffic looks like."];
    default:
      return ["No drift.", "The latest traffic matches its reference."];
  }
}

function Verdict({ status }) {
  const { tone, icon } = STATES[status.state];
  const [headline, rest] = verdict(status);
  const waiting = Number(status.model?.candidates ?? 0);
  return html`
    <p class="verdict ${tone}" id="verdict">
      <${Icon} name=${icon} />
      <span><b>${headline}</b> ${rest}${status.model?.frozen && " Learning is stopped."}</span>
      ${waiting > 0 && html`
        <button class="link" onClick=${() => document.getElementById("queue").focus()}>
          ${counted(waiting, "candidate")} to review
        </button>`}
    </p>`;
}

function facts({ settings, neurons, observed, learned }) {
  const shape = settings.grid.length ? `${settings.grid.join(" × ")} ${settings.topology}` : `${settings.rule} rule`;
  const size = [counted(neurons, "neuron"), counted(settings.dim, "feature"), settings.metric];
  const counts = [`${compact(observed)} monitored`, `${compact(learned)} learned`];
  return [`${KINDS[settings.kind]}, ${shape}`, ...size, ...counts].join(" · ");
}

export class ModelView extends Component {
  render({ feed, stale }, { question }) {
    const { data: status, parts } = feed;
    const { model, viewer } = status;
    const shifts = status.drift?.drifting && parts.drift?.value;
    const locked = stale || viewer.role !== "admin";
    const offered = model ? ["rebaseline", model.frozen ? "unfreeze" : "freeze", "rollback"] : ["rollback"];
    return html`
      <div class="heading">
        <h1><${Name} text=${feed.model} /></h1>
        <span role="status" id="state"><${Badges} state=${status.state} frozen=${model?.frozen} stale=${stale} /></span>
        <div class="actions">
          ${viewer.role !== "admin" && html`<span class="muted">Changes need the admin role</span>`}
          ${offered.map((name) => html`
            <button disabled=${locked} onClick=${() => this.setState({ question: name })}>${QUESTIONS[name].verb}…</button>`)}
        </div>
        ${model && html`<p class="facts">${facts(model)}</p>`}
      </div>
      ${!stale && html`<${Verdict} status=${status} />`}
      ${model && html`
        <div class="cards ${stale ? "stale" : ""}">
          <${Trends} trend=${status.trend} model=${model} />
          <div class="column">
            <${Neurons} part=${parts.picture} moved=${shifts?.moved ?? []} />
            <${Confusion} part=${parts.outcomes} />
          </div>
          <div class="column">
            <${DriftCard} drift=${status.drift} details=${shifts} settings=${model.settings} />
            <${Queue} feed=${feed} locked=${locked} />
            <${Events} part=${parts.events} />
          </div>
        </div>`}
      ${question && html`<${Confirm} feed=${feed} question=${question} onClose=${() => this.setState({ question: null })} />`}`;
  }
}
