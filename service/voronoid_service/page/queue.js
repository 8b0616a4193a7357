// The candidates that wait for review.
import { counted, sentence, whole } from "./format.js";
import { Component, html } from "./html.js";
import { Card, Empty, FeatureShifts, Label, Name, loaded } from "./parts.js";

const SHOWN_EXAMPLES = 4;

function Examples({ ids }) {
  if (!ids.length) return html`<span class="muted">Its inputs came with no ids.</span>`;
  const names = (some) => some.map((id) => html`<code><${Name} text=${id} /></code> `);
  const [latest, rest] = [ids.slice(-SHOWN_EXAMPLES), ids.slice(0, -SHOWN_EXAMPLES)];
  return html`${names(latest)}${rest.length > 0 && html`<details><summary>${rest.length} more</summary>${names(rest)}</details>`}`;
}

function Candidate({ candidate, observed, numbered, disabled, onPromote, onDismiss }) {
  const { id, support, lastSeen, nearestNeuron, nearestLabel, exampleIds, features } = candidate;
  const age = BigInt(observed) - BigInt(lastSeen);
  function submit(event) {
    event.preventDefault();
    onPromote(id, event.target.elements.label.value);
  }
  return html`
    <li class="candidate" aria-label="Candidate ${id}">
      <h3>Candidate ${id} <span class="note">${whole(support)} distinct inputs, the latest ${age > 0 ? `${counted(age, "vector")} ago` : "just now"}</span></h3>
      <div class="evidence">
        <dl>
          <dt>Nearest neuron</dt><dd>#${nearestNeuron} <${Label} label=${nearestLabel} /></dd>
          <dt>Examples</dt><dd><${Examples} ids=${exampleIds} /></dd>
        </dl>
        <${FeatureShifts} heads=${["Set apart by", "neuron", "group"]} features=${features} />
      </div>
      <form onSubmit=${submit}>
        <input name="label" aria-label="Label" list="labels" autocomplete="off" disabled=${disabled}
          placeholder=${numbered ? "Label, a whole number (optional)" : "Label (optional)"}
          pattern=${numbered ? "-?[0-9]+" : ".*"} />
        <button class="primary" disabled=${disabled}>Promote</button>
        <button type="button" disabled=${disabled} onClick=${() => onDismiss(id)}>Dismiss</button>
      </form>
    </li>`;
}

export class Queue extends Component {
  /** Those that this page has settled, which the list in hand may still hold. */
  settled = new Set();

  get picture() {
    return this.props.feed.parts.picture?.value;
  }

  async review(method, candidateId, fields, tell) {
    const { feed } = this.props;
    this.setState({ busy: true });
    let outcome;
    try {
      const reply = await feed.change(method, { model: feed.model, candidateId, ...fields });
      this.settled.add(candidateId);
      outcome = { tone: "muted", text: `Candidate ${candidateId} ${tell(reply)}` };
    } catch (error) {
      outcome = { tone: "error", text: sentence(error.message) };
    }
    this.setState({ busy: false, outcome });
    document.getElementById("queue")?.focus({ preventScroll: true }); // the button may be gone
  }

  promote = (id, text) => {
    const label = text === "" ? {} : this.picture?.numbered ? { number: text } : { text };
    const tell = ({ neuronId, replacedId }) => `is now neuron #${neuronId}${replacedId ? `, in place of #${replacedId}` : ""}.`;
    this.review("MonitoringService/PromoteCandidate", id, { label }, tell);
  };

  dismiss = (id) => this.review("MonitoringService/DismissCandidate", id, {}, () => "was dismissed.");

  render({ feed, locked }, { busy, outcome }) {
    const { model } = feed.data;
    if (feed.parts !== this.parts) this.settled.clear(); // a rollback can bring them back
    this.parts = feed.parts;
    const list = (all) => {
      // Oldest first: by support they would change places under the pointer.
      const candidates = all.filter(({ id }) => !this.settled.has(id)).sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)));
      if (!candidates.length) {
        return html`<${Empty} title="Nothing to review">A tight group of flagged inputs would show here.<//>`;
      }
      return html`
        <ul class="candidates">
          ${candidates.map((candidate) => html`
            <${Candidate} key=${candidate.id} candidate=${candidate} observed=${model.observed} disabled=${locked || busy}
              numbered=${this.picture?.numbered} onPromote=${this.promote} onDismiss=${this.dismiss} />`)}
        </ul>`;
    };
    return html`
      <${Card} id="queue" title="Review queue" aside=${model.candidates !== "0" && html`<span class="badge info">${model.candidates} waiting</span>`}>
        <p class="outcome ${outcome?.tone}" role="status">${outcome?.text}</p>
        ${loaded(feed.parts.candidates, list)}
        <datalist id="labels">${this.picture?.labels.map((label) => html`<option value=${label} />`)}</datalist>
      <//>`;
  }
}
