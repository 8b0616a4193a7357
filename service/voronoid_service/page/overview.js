// All models, those that need attention first.
import { unpack } from "./api.js";
import { compact, percent, score, whole } from "./format.js";
import { html } from "./html.js";
import { Badge, Badges, Empty, KINDS, Name } from "./parts.js";

const HEADS = ["Neurons", "Vectors a second", "Accuracy", "Drift score", "To review"];

function Sparkline({ values }) {
  const top = Math.max(...values) || 1;
  const points = Array.from(values, (value, at) => `${(60 - values.length + at) * 1.5},${21 - (19 * value) / top}`);
  return html`<svg class="sparkline" viewBox="0 0 90 22" aria-hidden="true"><polyline points=${points.join(" ")} /></svg>`;
}

function Row({ model, stale }) {
  const rates = unpack(model.observedRate, Float32Array);
  return html`
    <tr>
      <th scope="row">
        <a href="#${new URLSearchParams({ model: model.name })}"><${Name} text=${model.name} /></a>
      </th>
      <td><${Badges} state=${model.state} frozen=${model.frozen} stale=${stale} /></td>
      <td class="muted">${KINDS[model.kind] ?? "–"}</td>
      <td class="number">${model.kind ? whole(model.neurons) : "–"}</td>
      <td class="number"><span class="rate"><${Sparkline} values=${rates} /><span>${compact(rates.at(-1))}</span></span></td>
      <td class="number">${percent(model.recentAccuracy)}</td>
      <td class="number ${model.driftScore > 1 ? "over" : ""}">${score(model.driftScore)}</td>
      <td class="number">
        ${model.candidates === "0" ? "–" : html`<span class="badge info">${model.candidates}<span class="wide"> waiting</span></span>`}
      </td>
    </tr>`;
}

export function Overview({ feed, stale }) {
  const { models, counts, nameContains } = feed.data;
  const total = counts.reduce((sum, count) => sum + Number(count.models), 0);
  if (!total && !nameContains && !feed.filter) {
    return html`
      <div class="card">
        <${Empty} title="No models yet">
          A model shows here as soon as a client creates it.
          <pre>${'from voronoid_client import Client\n\nmodel = Client().create("intents", "lvq", dim=16)\nmodel.learn(x, labels=y)'}</pre>
        <//>
      </div>`;
  }
  function filter(event) {
    feed.filter = event.target.value;
    feed.loop.now();
  }
  return html`
    <div class="heading">
      <h1>Models</h1>
      <span class="badges">${!stale && counts.map(({ state, models }) => html`<${Badge} state=${state} count=${models} />`)}</span>
      <input class="actions" type="search" aria-label="Filter by name" placeholder="Filter by name" onInput=${filter} />
    </div>
    <div class="card list ${stale ? "stale" : ""}">
      ${total
        ? html`<table class="models">
            <thead>
              <tr>
                ${["Model", "State", "Kind"].map((head) => html`<th scope="col">${head}</th>`)}
                ${HEADS.map((head) => html`<th scope="col" class="number">${head}</th>`)}
              </tr>
            </thead>
            <tbody>${models.map((model) => html`<${Row} key=${model.name} model=${model} stale=${stale} />`)}</tbody>
          </table>`
        : html`<${Empty} title="No model has that in its name" />`}
    </div>
    ${total > models.length && html`
      <p class="note">These are the first ${models.length} of ${whole(total)}. Filter by name to find the others.</p>`}`;
}
