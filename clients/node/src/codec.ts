// Arrays to messages and back. It refuses what JavaScript would convert in silence; the server checks the rest.

import { inspect } from "node:util";
import { refuse } from "./errors.js";
import type * as v1 from "./generated/index.voronoid.v1.js";

export type Vector = Float32Array | Float64Array | readonly number[];

/** One vector, an array of them, or rows of width `dim` laid end to end. All are rounded to float32. */
export type Vectors = Vector | readonly Vector[] | { data: Vector; dim: number };

/** A model's labels are all text or all whole numbers. A number comes back as a bigint only if it needs one. */
export type Label = string | number | bigint;

/** One a row, with null for a row that has none. */
export type Labels = ArrayLike<Label | null>;

/** Each array has one entry a row. */
export interface Answers {
  /** The id of the nearest neuron; -1 if there is none. */
  winner: BigInt64Array;
  /** The id of the second nearest; -1 if there is none. */
  runnerUp: BigInt64Array;
  /** The cosine, or 1 / (1 + distance) under the Euclidean metric. */
  activation: Float32Array;
  /** The share of ordinary traffic with a higher activation; NaN until calibrated. */
  novelty: Float32Array;
  /** 1 if the row is flagged, else 0. */
  novel: Uint8Array;
  label: (Label | null)[];
  /** The chance that the label is right; NaN without one. */
  confidence: Float32Array;
  /** The model's revision after this batch. */
  revision: bigint;
  /** Whether the model had taken a batch with this `requestId` before, so that nothing changed. */
  repeated: boolean;
}

const NO_LABEL = -1;

export function shown(value: unknown): string {
  return inspect(value, { maxArrayLength: 3, maxStringLength: 40, depth: 0, breakLength: Infinity });
}

function isArray(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

function checkNumbers(name: string, vector: unknown): Vector {
  if (!isArray(vector)) refuse(`${name} must be an array of numbers, not ${shown(vector)}`);
  if (vector instanceof Float32Array || vector instanceof Float64Array) return vector;
  for (let at = 0; at < vector.length; at++) {
    if (typeof vector[at] !== "number") refuse(`${name} has ${shown(vector[at])} at index ${at}, not a number`);
  }
  return vector as Vector;
}

/** A copy, so the caller may reuse its arrays at once. */
export function packVectors(x: Vectors, name = "x"): v1.Vectors {
  const message = (rows: number, dim: number, { buffer }: Float32Array) => {
    return { rows, dim, data: new Uint8Array(buffer), values: [] };
  };
  if (!isArray(x)) {
    if (x?.data === undefined) refuse(`${name} must be a vector, an array of them or {data, dim}, not ${shown(x)}`);
    const rows = checkNumbers(`${name}.data`, x.data).length / x.dim;
    if (!(Number.isInteger(x.dim) && x.dim > 0 && Number.isInteger(rows))) {
      refuse(`${name}.data has ${x.data.length} numbers, which do not make whole rows of dim ${shown(x.dim)}`);
    }
    return message(rows, x.dim, new Float32Array(x.data));
  }
  const rows: ArrayLike<unknown> = x.length === 0 || isArray(x[0]) ? x : [x];
  const dim = isArray(rows[0]) ? rows[0].length : 0;
  const data = new Float32Array(rows.length * dim);
  for (let row = 0; row < rows.length; row++) {
    const vector = checkNumbers(`${name}: row ${row}`, rows[row]);
    if (vector.length !== dim) refuse(`${name}: row ${row} has ${vector.length} numbers, but row 0 has ${dim}`);
    data.set(vector, row * dim);
  }
  return message(rows.length, dim, data);
}

function checkCount(name: string, column: unknown, rows?: number): void {
  if (!isArray(column)) refuse(`${name} must be an array with one entry a row, not ${shown(column)}`);
  if (column.length !== (rows ?? column.length)) refuse(`${name} has ${column.length} entries for ${rows} rows`);
}

/** Half of a surrogate pair has no UTF-8, so texts that differ in one would arrive alike. */
function isText(value: unknown): value is string {
  return typeof value === "string" && value.isWellFormed();
}

export function packIds(ids: readonly string[], rows?: number): string[] {
  checkCount("ids", ids, rows);
  return Array.from(ids, (id, row) => (isText(id) ? id : refuse(`ids: row ${row} has ${shown(id)}, not valid text`)));
}

export function packLabel(label: Label, name = "label"): v1.Label {
  if (isText(label)) return { text: label };
  if (typeof label === "bigint" ? BigInt.asIntN(64, label) === label : Number.isSafeInteger(label)) {
    return { number: BigInt(label) };
  }
  refuse(`${name} is ${shown(label)}; it must be valid text, a safe integer or a bigint of 64 bits`);
}

export function packLabels(labels: Labels, rows: number, name = "labels"): v1.Labels {
  checkCount(name, labels, rows);
  const codes = new Int32Array(rows).fill(NO_LABEL);
  const message: v1.Labels = { texts: [], numbers: [], codes: new Uint8Array(codes.buffer) };
  const known = new Map<Label, number>();
  for (let row = 0; row < rows; row++) {
    const label = labels[row];
    if (label === null) continue;
    if (!known.has(label)) {
      const { text, number } = packLabel(label, `${name}: row ${row}`);
      const size = text === undefined ? message.numbers.push(number!) : message.texts.push(text);
      if (size <= known.size) refuse(`${name}: row ${row} is ${shown(label)}; they must be all text or all numbers`);
      known.set(label, size - 1);
    }
    codes[row] = known.get(label)!;
  }
  return message;
}

/** A field lies anywhere in its message, and a typed array must be aligned. */
function aligned(bytes: Uint8Array): ArrayBuffer {
  return new Uint8Array(bytes).buffer;
}

function narrowed(number: bigint): Label {
  return Number.isSafeInteger(Number(number)) ? Number(number) : number;
}

export function unpackLabel(label: v1.Label | undefined): Label | null {
  return label?.number === undefined ? (label?.text ?? null) : narrowed(label.number);
}

/** The rows end to end. */
export function unpackVectors({ data }: v1.Vectors): Float32Array {
  return new Float32Array(aligned(data));
}

export function unpackLabels({ texts, numbers, codes }: v1.Labels): (Label | null)[] {
  const table = texts.length ? texts : numbers.map(narrowed);
  return Array.from(new Int32Array(aligned(codes)), (code) => (code === NO_LABEL ? null : table[code]));
}

export function unpackAnswers(response: v1.ClassifyResponse | v1.LearnResponse): Answers {
  const answers = response.answers!;
  return {
    winner: new BigInt64Array(aligned(answers.winner)),
    runnerUp: new BigInt64Array(aligned(answers.runnerUp)),
    activation: new Float32Array(aligned(answers.activation)),
    novelty: new Float32Array(aligned(answers.novelty)),
    novel: new Uint8Array(answers.novel),
    label: answers.label ? unpackLabels(answers.label) : [],
    confidence: new Float32Array(aligned(answers.confidence)),
    revision: response.revision,
    repeated: response.repeated,
  };
}
