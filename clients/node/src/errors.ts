import type { Status } from "nice-grpc";

/** A call failed, or was refused before it left. The message names the cause, and the row if there is one. */
export class VoronoidError extends Error {
  override readonly name = "VoronoidError";

  constructor(
    /** The name of the gRPC status. */
    readonly code: keyof typeof Status,
    message: string,
  ) {
    super(message);
  }
}

export function refuse(message: string): never {
  throw new VoronoidError("INVALID_ARGUMENT", message);
}

/** A misspelt name would otherwise be dropped in silence, and with it a caller's labels or TLS. */
export function checkKeys(what: string, given: object, known: readonly string[]): void {
  if (Object.prototype.toString.call(given) !== "[object Object]") {
    refuse(`${what} must be an object with any of ${known.join(", ")}`);
  }
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) refuse(`${what} cannot have '${unknown}', only ${known.join(", ")}`);
}
