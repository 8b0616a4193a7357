import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answers, type Batch, Client } from "../src/index.js";
import { cloud, collect, create, refused, scratchFolder, serve } from "./support.js";

const server = await serve();
const client = new Client(server.address);
after(async () => {
  client.close();
  await server.stop();
});

const GOOD = { x: [1, 2], labels: ["a"] };
const never = () => new Promise(() => {});

for (const learn of [true, false]) {
  test(`a stream to ${learn ? "learn" : "classify"} answers as one call does, though its source reuses an array`, async () => {
    const [x, settings] = [cloud(3000, 3), { weights: cloud(9, 3, 0, 2) }];
    const [streamed, called] = [await create(client, settings, "kohonen"), await create(client, settings, "kohonen")];
    function* batches() {
      const data = new Float32Array(90);
      for (let row = 0; row < x.length; row += 30) {
        data.set(x.slice(row, row + 30).flat());
        yield { x: { data, dim: 3 } };
      }
    }
    const parts = await collect(streamed.stream(batches(), { learn }));
    const whole = await (learn ? called.learn(x) : called.classify(x));
    for (const field of ["winner", "activation", "novelty"] as const) {
      const joined = parts.flatMap((part) => [...part[field]]);
      assert.deepEqual(joined, [...whole[field]]);
    }
    assert.equal((await streamed.info()).learned, learn ? 3000n : 0n);
  });
}

test("a reader that pauses holds the source back, and one that leaves closes it", async () => {
  const model = await create(client);
  let [taken, closed] = [0, false];
  function* endless() {
    try {
      while (++taken) yield GOOD;
    } finally {
      closed = true;
    }
  }
  let read = 0;
  for await (const _ of model.stream(endless(), { learn: true, inFlight: 3 })) {
    while ((await model.info()).learned < read + 3) await sleep(5);
    assert.equal(taken, read + 3);
    if (++read === 20) break;
  }
  assert.deepEqual([(await model.info()).learned, taken, closed], [22n, 22, true]);
});

test("a source that waits delays neither an answer, a refusal nor an abort", async () => {
  const model = await create(client);
  async function* stalled(...batches: Batch[]) {
    yield* batches;
    await never();
  }
  await refused(collect(model.stream(stalled({ x: [1] }))), "dim");
  const [control, reason] = [new AbortController(), new Error("enough")];
  const stream = model.stream(stalled(GOOD), { learn: true, signal: control.signal });
  assert.equal((await stream.next()).done, false);
  const next = stream.next();
  control.abort(reason);
  await assert.rejects(next, reason);
});

const FAULTS: Record<string, () => Batch> = {
  "row 0 has NaN": () => ({ x: [NaN, 1] }),
  "cannot have 'label'": () => ({ ...GOOD, label: "a" }),
  "the source broke": () => assert.fail("the source broke"),
};
for (const [cause, fault] of Object.entries(FAULTS)) {
  test(`an error comes after all earlier answers: ${cause}`, async () => {
    const [model, answers] = [await create(client), [] as Answers[]];
    function* batches() {
      for (let at = 0; at < 60; at++) yield at === 40 ? fault() : GOOD;
    }
    await assert.rejects(async () => {
      for await (const each of model.stream(batches(), { learn: true, inFlight: 50 })) {
        if (answers.push(each) === 1) await sleep(200); // the error arrives while answers lie unread
      }
    }, new RegExp(cause));
    assert.deepEqual([answers.length, (await model.info()).learned], [40, 40n]);
  });
}

test("labels need learn, and an empty source is no error", async () => {
  const model = await create(client);
  await refused(collect(model.stream([GOOD])), "a batch to classify cannot have 'labels'");
  await refused(collect(model.stream([], { inFlight: 0 })), "inFlight");
  assert.deepEqual(await collect(model.stream([])), []);
});

test("after a crash, numbered batches can be sent again and are learned once", async (t) => {
  const store = ["--data-dir", scratchFolder()];
  const first = await serve(store);
  const own = new Client(first.address);
  t.after(() => (own.close(), first.stop()));
  const model = await create(own);
  const batches = cloud(50, 2).map((x, at) => ({ x, labels: ["a"], requestId: { writer: "w", sequence: at + 1 } }));
  let answered = 0;
  const crash = async () => {
    for await (const _ of model.stream(batches, { learn: true })) if (++answered === 10) await first.stop("SIGKILL");
  };
  await refused(crash(), first.address, "UNAVAILABLE");

  const second = await serve([...store, "--listen", first.address]);
  t.after(() => second.stop());
  while (!(await model.info().catch(() => null))) await sleep(50);
  const again = await collect(model.stream(batches, { learn: true }));
  assert.ok(again.slice(0, answered).every(({ repeated }) => repeated));
  assert.deepEqual([again[49].repeated, (await model.info()).learned], [false, 50n]);
});

test("a time limit ends a call to a server that does not answer", async (t) => {
  const model = await create(client);
  server.process.kill("SIGSTOP");
  t.after(() => server.process.kill("SIGCONT"));
  await assert.rejects(model.classify([1, 2], { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});
