export { Client, type Settings } from "./client.js";
export { packLabels, packVectors, unpackLabels, unpackVectors } from "./codec.js";
export type { Answers, Label, Labels, Vector, Vectors } from "./codec.js";
export type { ClientOptions } from "./connection.js";
export { VoronoidError } from "./errors.js";
export * as v1 from "./generated/index.voronoid.v1.js";
export type {
  Batch,
  BatchOptions,
  CallOptions,
  Candidate,
  Drift,
  FeedbackStatus,
  LearnOptions,
  Model,
  Outcome,
  RequestId,
  StreamOptions,
} from "./model.js";
