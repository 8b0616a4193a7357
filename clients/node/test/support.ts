import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Client, Settings, VoronoidError } from "../src/index.js";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));

delete process.env.VORONOID_TOKEN; // the user's own would reach every client and server that a test starts

export interface Server {
  address: string;
  process: ChildProcess;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** A real server on free ports, from the checkout's environment. */
export async function serve(flags = ["--no-store"], env = {}): Promise<Server> {
  const command = ["serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", ...flags];
  const child = spawn(join(ROOT, ".venv/bin/voronoid"), command, { env: { ...process.env, ...env } });
  const ended = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  process.on("exit", () => child.kill("SIGKILL"));
  for await (const line of createInterface(child.stdout)) {
    const stop = async (signal?: NodeJS.Signals) => {
      child.kill(signal);
      await ended;
      assert.doesNotMatch(log, /ERROR|Traceback/);
    };
    return { address: line.match(/gRPC on (\S+)/)![1], process: child, stop };
  }
  await ended;
  throw new Error(`the server did not start:\n${log}`);
}

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "voronoid-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}

export function create(client: Client, settings: Settings = { dim: 2 }, kind: "lvq" | "kohonen" | "som" = "lvq") {
  return client.create(randomUUID(), kind, settings);
}

export async function refused(call: Promise<unknown>, cause: string, code: VoronoidError["code"] = "INVALID_ARGUMENT") {
  await assert.rejects(call, (error: VoronoidError) => {
    assert.deepEqual([error.name, error.code], ["VoronoidError", code], error);
    assert.ok(error.message.includes(cause), error.message);
    return true;
  });
}

/** Seeded rows within 1 of a point on the diagonal. */
export function cloud(rows: number, dim: number, at = 0, seed = 1): number[][] {
  const next = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  return Array.from({ length: rows }, () => Array.from({ length: dim }, () => Math.fround(at + next() - next())));
}

/** Fills `into`, so that it still has what came before an error. */
export async function collect<T>(stream: AsyncIterable<T>, into: T[] = []): Promise<T[]> {
  for await (const item of stream) into.push(item);
  return into;
}
