// The changes that ask first.
import { call } from "./api.js";
import { compact, moment, sentence } from "./format.js";
import { Component, createRef, html } from "./html.js";
import { Loading, Name } from "./parts.js";

export const QUESTIONS = {
  rebaseline: {
    verb: "Rebaseline",
    effect: "The next vectors become the new normal, with any fault that they have. Drift ends, and the model warms up again.",
    change: (feed) => feed.change("MonitoringService/Rebaseline", { model: feed.model }),
  },
  freeze: {
    verb: "Freeze",
    effect: "The model stops learning. It goes on answering, monitoring and keeping score.",
    change: (feed) => feed.change("ModelService/FreezeModel", { name: feed.model }),
  },
  unfreeze: {
    verb: "Unfreeze",
    effect: "The model learns from its traffic again.",
    change: (feed) => feed.change("ModelService/UnfreezeModel", { name: feed.model }),
  },
  rollback: {
    verb: "Roll back",
    effect: "The whole model goes back to a snapshot, and what it has learned since is undone.",
    change: (feed, form) => feed.change("SnapshotService/Rollback", { model: feed.model, name: form.get("snapshot") }),
  },
};

function Snapshots({ snapshots }) {
  if (!snapshots.length) return html`<p class="error">This model has no snapshots.</p>`;
  return html`
    <fieldset class="snapshots">
      <legend>Snapshots, newest first</legend>
      ${snapshots.toReversed().map(({ name, time, learned }) => html`
        <label>
          <input type="radio" name="snapshot" value=${name} required />
          <${Name} text=${name} /><span class="muted">${moment(time)} · ${compact(learned)} learned</span>
        </label>`)}
    </fieldset>`;
}

export class Confirm extends Component {
  dialog = createRef();

  componentDidMount() {
    const { feed, question } = this.props;
    this.dialog.current.showModal();
    if (question === "rollback") {
      this.attempt(async () => this.setState(await call("SnapshotService/ListSnapshots", { model: feed.model })));
    }
  }

  async attempt(work) {
    this.setState({ busy: true, error: null });
    try {
      await work();
    } catch (error) {
      this.setState({ error });
    }
    this.setState({ busy: false });
  }

  submit = (event) => {
    event.preventDefault();
    this.attempt(async () => {
      await QUESTIONS[this.props.question].change(this.props.feed, new FormData(event.target));
      this.dialog.current?.close();
    });
  };

  render({ feed, question, onClose }, { snapshots, busy, error }) {
    const { verb, effect } = QUESTIONS[question];
    const lacksChoice = question === "rollback" && !snapshots?.length;
    return html`
      <dialog ref=${this.dialog} aria-labelledby="question" onClose=${onClose}>
        <form onSubmit=${this.submit}>
          <h2 id="question">${verb} <${Name} text=${feed.model} />?</h2>
          <p>${effect}</p>
          ${snapshots ? html`<${Snapshots} snapshots=${snapshots} />` : lacksChoice && !error && html`<${Loading} />`}
          ${error && html`<p class="error" role="alert">${sentence(error.message)}</p>`}
          <div class="actions">
            <button type="button" onClick=${() => this.dialog.current.close()}>Cancel</button>
            <button class="primary" disabled=${busy || lacksChoice}>${verb}</button>
          </div>
        </form>
      </dialog>`;
  }
}
