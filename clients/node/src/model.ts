import type * as grpc from "nice-grpc";
import * as codec from "./codec.js";
import type { Answers, Label, Labels, Vectors } from "./codec.js";
import { checkKeys, refuse } from "./errors.js";
import type * as v1 from "./generated/index.voronoid.v1.js";
import { windowed } from "./window.js";

export interface Services {
  models: grpc.Client<typeof v1.ModelServiceDefinition>;
  vectors: grpc.Client<typeof v1.VectorServiceDefinition>;
  monitoring: grpc.Client<typeof v1.MonitoringServiceDefinition>;
}

export interface CallOptions {
  /** Ends the call with the signal's reason. For a time limit, use `AbortSignal.timeout`. */
  signal?: AbortSignal;
}

/** Names a batch, so that it is taken once however often it is sent. A writer sends its batches in order. */
export interface RequestId {
  /** Unique to the sender, such as a UUID. */
  writer: string;
  /** Above 0, and higher for each new batch. */
  sequence: number | bigint;
}

export interface BatchOptions {
  /** One a row. The rows are then kept for `feedback`. */
  ids?: readonly string[];
  /** If false, the rows are not monitored. */
  observe?: boolean;
  requestId?: RequestId;
}

export interface LearnOptions extends BatchOptions {
  labels?: Labels;
}

export interface Batch extends LearnOptions {
  x: Vectors;
}

export interface StreamOptions extends CallOptions {
  /** Without it the stream classifies. */
  learn?: boolean;
  /** The most batches that are taken from the source before their answers have been read. By default 8. */
  inFlight?: number;
}

export type FeedbackStatus = "learned" | "corrected" | "repeated" | "unknown" | "expired" | "frozen";

export interface Candidate extends Omit<v1.Candidate, "centre" | "nearestLabel"> {
  centre: Float32Array;
  nearestLabel: Label | null;
}

type Labelled<T> = Omit<T, "label"> & { label: Label | null };

export interface Drift extends Omit<v1.Drift, "moved" | "labels"> {
  moved: Labelled<v1.Shift>[];
  labels: Labelled<v1.LabelShift>[];
}

/** How often rows with the label `truth` got this answer. */
export interface Outcome {
  truth: Label;
  answer: Label | null;
  count: bigint;
}

const CLASSIFY_KEYS = ["ids", "observe", "requestId"];
const LEARN_KEYS = ["labels", ...CLASSIFY_KEYS];

function labelled<T extends { label: v1.Label | undefined }>(entry: T): Labelled<T> {
  return { ...entry, label: codec.unpackLabel(entry.label) };
}

function packRequestId(id: RequestId | undefined): Partial<v1.RequestId> | undefined {
  if (id === undefined) return undefined;
  const { writer, sequence } = id;
  const isWhole = typeof sequence === "bigint" ? sequence < 2n ** 64n : Number.isSafeInteger(sequence);
  if (typeof writer !== "string" || !isWhole || sequence <= 0) {
    refuse(`requestId needs a writer that is text and a whole sequence above 0, not ${codec.shown(id)}`);
  }
  return { writer, sequence: BigInt(sequence) };
}

/** A model on the server. Get one from a `Client`. */
export class Model {
  readonly #services: Services;

  constructor(
    readonly name: string,
    services: Services,
  ) {
    this.#services = services;
  }

  /** Answers and monitors each row. No neuron moves. */
  async classify(x: Vectors, options: BatchOptions & CallOptions = {}): Promise<Answers> {
    checkKeys("the options of classify", options, [...CLASSIFY_KEYS, "signal"]);
    const request = this.#request(x, options);
    return codec.unpackAnswers(await this.#services.vectors.classify(request, { signal: options.signal }));
  }

  /** Answers each row, then learns from it. */
  async learn(x: Vectors, options: LearnOptions & CallOptions = {}): Promise<Answers> {
    checkKeys("the options of learn", options, [...LEARN_KEYS, "signal"]);
    const request = this.#request(x, options);
    return codec.unpackAnswers(await this.#services.vectors.learn(request, { signal: options.signal }));
  }

  /** One `Answers` for each batch, in order. The first error is thrown after the answers to all earlier batches. */
  async *stream(
    batches: Iterable<Batch> | AsyncIterable<Batch>,
    options: StreamOptions = {},
  ): AsyncGenerator<Answers, void> {
    checkKeys("the options of stream", options, ["learn", "inFlight", "signal"]);
    const { learn = false, inFlight = 8, signal } = options;
    if (!(inFlight >= 1)) refuse(`inFlight must be 1 or more, not ${codec.shown(inFlight)}`);
    const message = (batch: Batch) => {
      checkKeys(`a batch to ${learn ? "learn" : "classify"}`, batch, ["x", ...(learn ? LEARN_KEYS : CLASSIFY_KEYS)]);
      return { batches: [this.#request(batch.x, batch)] };
    };
    const call = this.#services.vectors[learn ? "learnStream" : "classifyStream"];
    const open = (messages: AsyncIterable<ReturnType<typeof message>>, ended: AbortSignal) =>
      call(messages, { signal: signal ? AbortSignal.any([signal, ended]) : ended });
    for await (const reply of windowed(batches, message, open, inFlight)) yield codec.unpackAnswers(reply.batches[0]);
  }

  /** Labels or corrects rows that were sent with these ids. */
  async feedback(
    ids: readonly string[],
    labels: ArrayLike<Label>,
    options: { requestId?: RequestId } & CallOptions = {},
  ): Promise<FeedbackStatus[]> {
    checkKeys("the options of feedback", options, ["requestId", "signal"]);
    const { requestId, signal } = options;
    const request = {
      model: this.name,
      ids: codec.packIds(ids),
      labels: codec.packLabels(labels, ids.length),
      requestId: packRequestId(requestId),
    };
    const { statuses } = await this.#services.vectors.feedback(request, { signal });
    return statuses.map((status) => status.replace("FEEDBACK_STATUS_", "").toLowerCase() as FeedbackStatus);
  }

  async info(options?: CallOptions): Promise<v1.ModelInfo> {
    return (await this.#services.models.getModel({ name: this.name }, options)).model!;
  }

  /** The latest live answers that then got a label, with each pair of labels once. */
  async confusion(options?: CallOptions): Promise<Outcome[]> {
    const { outcomes } = await this.#services.monitoring.getConfusion({ model: this.name }, options);
    return outcomes.map(({ truth, answer, count }) => ({
      truth: codec.unpackLabel(truth)!,
      answer: codec.unpackLabel(answer),
      count,
    }));
  }

  /** The groups of flagged inputs that wait for review, best supported first. */
  async candidates(options?: CallOptions): Promise<Candidate[]> {
    const { candidates } = await this.#services.monitoring.listCandidates({ model: this.name }, options);
    return candidates.map((candidate) => ({
      ...candidate,
      centre: codec.unpackVectors(candidate.centre!),
      nearestLabel: codec.unpackLabel(candidate.nearestLabel),
    }));
  }

  /** Puts a neuron at a candidate's centre, and returns the neuron's id. */
  async promote(candidateId: bigint, options: { label?: Label } & CallOptions = {}): Promise<bigint> {
    checkKeys("the options of promote", options, ["label", "signal"]);
    const label = options.label === undefined ? undefined : codec.packLabel(options.label);
    const request = { ...this.#candidate(candidateId), label };
    return (await this.#services.monitoring.promoteCandidate(request, { signal: options.signal })).neuronId;
  }

  /** Takes a candidate off the list. */
  async dismiss(candidateId: bigint, options?: CallOptions): Promise<void> {
    await this.#services.monitoring.dismissCandidate(this.#candidate(candidateId), options);
  }

  async drift(options?: CallOptions): Promise<Drift> {
    const drift = (await this.#services.monitoring.getDrift({ model: this.name }, options)).drift!;
    return { ...drift, moved: drift.moved.map(labelled), labels: drift.labels.map(labelled) };
  }

  /** A missing id would travel as 0, which may be another candidate's. */
  #candidate(candidateId: bigint) {
    if (typeof candidateId !== "bigint" && !Number.isSafeInteger(candidateId)) {
      refuse(`a candidate's id is a whole number, not ${codec.shown(candidateId)}`);
    }
    return { model: this.name, candidateId };
  }

  #request(x: Vectors, { labels, ids, observe, requestId }: LearnOptions) {
    if (typeof (observe ?? true) !== "boolean") refuse(`observe must be true or false, not ${codec.shown(observe)}`);
    const vectors = codec.packVectors(x);
    return {
      model: this.name,
      vectors,
      labels: labels === undefined ? undefined : codec.packLabels(labels, vectors.rows),
      ids: ids === undefined ? [] : codec.packIds(ids, vectors.rows),
      observe,
      requestId: packRequestId(requestId),
    };
  }
}
