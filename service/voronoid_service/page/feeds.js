// Keeps a view's data fresh, and asks the server for no more than has changed.
import { call } from "./api.js";
import { readPicture } from "./cells.js";

const PATIENCE = 8000;
const LATEST_EVENTS = 50n;
const KEPT_EVENTS = 100;
const RARE_KINDS = ["EVENT_KIND_CANDIDATE_READY", "EVENT_KIND_DRIFT_BEGAN", "EVENT_KIND_DRIFT_ENDED"];

/** Runs a step again and again, never two at once, and not while the tab is hidden. */
class Loop {
  #timer;
  #running = false;
  #again = false;

  constructor(step, pause, signal) {
    Object.assign(this, { step, pause, signal });
    document.addEventListener("visibilitychange", () => this.now(), { signal });
  }

  async now() {
    clearTimeout(this.#timer);
    if (this.signal.aborted || document.hidden) return;
    this.#again = this.#running;
    if (this.#running) return;
    this.#running = true;
    try {
      await this.step();
    } finally {
      this.#running = false;
      this.#timer = setTimeout(() => this.now(), this.#again ? 0 : this.pause);
    }
  }
}

class Feed {
  #ended = new AbortController();
  signal = this.#ended.signal;
  /** The latest reply, when it came, and why the latest call failed if it did. */
  data = null;
  heard = null;
  error = null;

  constructor(pause, onChange) {
    this.changed = () => this.signal.aborted || onChange();
    this.loop = new Loop(() => this.#poll(), pause, this.signal);
  }

  async #poll() {
    try {
      const data = await this.read(AbortSignal.any([this.signal, AbortSignal.timeout(PATIENCE)]));
      Object.assign(this, { data, heard: new Date(), error: null });
      this.arrived?.();
    } catch (error) {
      this.error = error;
    }
    this.changed();
    if (this.refused) this.stop();
  }

  /** Asking again would only fill the server's log. */
  get refused() {
    return [401, 403].includes(this.error?.status);
  }

  stop() {
    this.#ended.abort();
  }
}

export class OverviewFeed extends Feed {
  filter = "";

  constructor(onChange) {
    super(2000, onChange);
  }

  async read(signal) {
    const nameContains = this.filter;
    return { ...(await call("LiveService/GetOverview", { nameContains }, signal)), nameContains };
  }
}

/** The status comes every second and never waits. The parts take the model's turn, so they have a loop of their own. */
export class ModelFeed extends Feed {
  parts = {};
  #seen = {};
  #history = null;
  #ownRevision = "0";
  #partsLoop = new Loop(() => this.#readParts(), 2500, this.signal);

  constructor(model, onChange) {
    super(1000, onChange);
    this.model = model;
  }

  read(signal) {
    return call("LiveService/GetStatus", { model: this.model }, signal);
  }

  arrived() {
    const { history, state } = this.data;
    if (history !== this.#history) this.#forget();
    if (history !== this.#history || state !== this.#seen.state) this.#partsLoop.now();
    this.#history = history;
    this.#seen.state = state;
  }

  #forget() {
    this.parts = {};
    this.#seen = {};
    this.#ownRevision = "0";
  }

  /** Makes a change, and shows its effect without delay. */
  async change(method, request) {
    try {
      const reply = await call(method, request);
      this.#ownRevision = reply.revision ?? "0";
      if (reply.model) this.#forget();
      return reply;
    } finally {
      this.#seen.state = null;
      this.loop.now();
    }
  }

  async #readParts() {
    const { model: info, drift } = this.data;
    if (!info || this.error) return;
    const ask = (method, fields) => call(method, { model: this.model, ...fields }, this.signal);
    await Promise.all([
      this.#readPart("candidates", info.candidates !== "0" && info.revision, async () => {
        return (await ask("MonitoringService/ListCandidates")).candidates;
      }),
      this.#readPart("drift", drift.drifting && info.revision, async () => {
        return drift.drifting ? (await ask("MonitoringService/GetDrift")).drift : null;
      }),
      this.#readPart("outcomes", info.judged, async () => (await ask("MonitoringService/GetConfusion")).outcomes),
      this.#readPart("events", info.latestEvent, (known) => readEvents(ask, BigInt(info.latestEvent), known)),
      this.#readPart("picture", `${info.revision} ${this.parts.picture?.value?.revision}`, async (known) => {
        const picture = await ask("LiveService/GetPicture", { leastRevision: this.#ownRevision });
        if (picture.revision !== info.revision) delete this.#seen.picture; // a newer one is to come
        return picture.revision === known?.revision ? known : readPicture(picture);
      }),
    ]);
  }

  /** Reads a part again if its version has changed. */
  async #readPart(name, version, read) {
    const [parts, seen] = [this.parts, this.#seen];
    if (seen[name] === version) return;
    seen[name] = version;
    try {
      parts[name] = { value: await read(parts[name]?.value) };
    } catch (error) {
      parts[name] = { ...parts[name], error };
      delete seen[name];
    }
    this.changed();
  }
}

/** The latest events, newest first. Rare kinds are read apart, or a rule that keeps replacing neurons would bury them. */
async function readEvents(ask, latest, known) {
  if (!known || known.after > latest) known = { after: 0n, rare: [], neurons: [] };
  const list = async (after, kinds) => {
    const { page } = await ask("MonitoringService/ListEvents", { after: String(after), kinds, pageSize: 1000 });
    return [...page.events, ...(page.events.length === 1000 ? await list(page.after, kinds) : [])];
  };
  const recent = latest - LATEST_EVENTS > known.after ? latest - LATEST_EVENTS : known.after;
  const [rare, neurons] = await Promise.all([
    list(known.after, RARE_KINDS),
    list(recent, ["EVENT_KIND_NEURON_ADDED", "EVENT_KIND_NEURON_REMOVED"]),
  ]);
  const joined = (old, news) => [...old, ...news.filter((event) => BigInt(event.sequence) <= latest)].slice(-KEPT_EVENTS);
  return { after: latest, rare: joined(known.rare, rare), neurons: joined(known.neurons, neurons) };
}
