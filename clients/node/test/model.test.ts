import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client, type Label, packVectors, unpackLabels, unpackVectors, v1 } from "../src/index.js";
import { cloud, collect, create, refused, serve } from "./support.js";

const server = await serve();
const client = new Client(server.address);
after(async () => {
  client.close();
  await server.stop();
});

test("a client closes at the end of the block that uses it", async () => {
  let model;
  {
    using brief = new Client(server.address);
    model = await create(brief);
  }
  await assert.rejects(model.info(), /shut down/);
});

test("the answers are those of a plain search, in whatever form the vectors go", async () => {
  const [weights, x] = [cloud(20, 5), cloud(101, 5, 0, 2)];
  const model = await create(client, { weights, weightLabels: weights.map((_, id) => `n${id}`) }, "kohonen");
  const ranked = x.map((row) =>
    weights
      .map((weight, id) => ({ id, distance: Math.hypot(...row.map((value, at) => value - weight[at])) }))
      .sort((a, b) => a.distance - b.distance),
  );
  const answers = await model.classify(x, { observe: false });
  ranked.forEach(([best, second], row) => {
    assert.deepEqual([answers.winner[row], answers.runnerUp[row]], [BigInt(best.id), BigInt(second.id)]);
    assert.equal(answers.label[row], `n${best.id}`);
    assert.ok(Math.abs(answers.activation[row] - 1 / (1 + best.distance)) < 1e-6);
    assert.ok(answers.confidence[row] >= 0 && answers.confidence[row] <= 1);
  });
  assert.deepEqual(answers.novelty, new Float32Array(101).fill(NaN));

  const view = new Float32Array([7, ...x.flat(), 7]).subarray(1, -1);
  for (const form of [{ data: view, dim: 5 }, x.map((row) => new Float64Array(row))]) {
    assert.deepEqual(await model.classify(form, { observe: false }), answers);
  }
  assert.deepEqual((await model.classify(view.subarray(5, 10), { observe: false })).label, [answers.label[1]]);
  assert.equal((await model.info()).observed, 0n);
});

test("the confusion counts each answer against the label that came with its row", async () => {
  const model = await create(client, { weights: [[0], [100], [200]], weightLabels: [0, 7, null] }, "kohonen");
  assert.deepEqual(await model.confusion(), []);
  await model.learn([[1], [2], [3], [99], [201]], { labels: [0, 0, 7, 7, 0] });
  const cells = (await model.confusion()).map(({ truth, answer, count }) => [truth, answer, count]);
  assert.deepEqual(
    new Set(cells),
    new Set([
      [0, 0, 2n],
      [7, 0, 1n],
      [7, 7, 1n],
      [0, null, 1n],
    ]),
  );
  assert.equal((await model.info()).labelType, "number");
});

const LABELS: Record<string, Label[]> = {
  text: ["低い", "مرتفع", "🐈", "", "\ufeffa", "1", "__proto__"],
  numbers: [0, -1, Number.MAX_SAFE_INTEGER, 2n ** 63n - 1n, -(2n ** 63n)],
};
for (const [kind, labels] of Object.entries(LABELS)) {
  test(`labels that are ${kind} come back as they went in`, async () => {
    const [model, x] = [await create(client, { dim: 1 }), labels.map((_, row) => [10 * row])];
    const first = await model.learn([...x, [0]], { labels: [...labels, null] });
    assert.deepEqual([first.winner[0], first.label[0]], [-1n, null]);
    assert.deepEqual((await model.classify(x)).label, labels);
  });
}

test("a batch may be empty, or have a reply over gRPC's default limit", async () => {
  const model = await create(client, { weights: [[0]], weightLabels: ["a"] });
  for (const x of [[], { data: [], dim: 1 }]) {
    assert.deepEqual((await model.learn(x, { labels: [], ids: [] })).label, []);
  }
  const many = await model.classify({ data: new Float32Array(150_000), dim: 1 }, { observe: false });
  assert.equal(many.winner.length, 150_000);
  await refused(model.classify({ data: new Float32Array(2 ** 24 + 1), dim: 1 }), "larger than", "RESOURCE_EXHAUSTED");
});

test("settings arrive", async () => {
  const given = { grid: [2, 3], featureNames: ["a", "b"], learningRate: 0.25, toroidal: false, seed: 2n ** 62n };
  const { settings } = await (await create(client, { ...given, dim: undefined }, "som")).info();
  assert.deepEqual(settings, { ...settings, ...given, grid: [2n, 3n], dim: 2n, kind: "som" });
});

test("feedback gives a status for each id", async () => {
  const model = await create(client);
  await model.classify(cloud(2, 2), { ids: ["a", "b"] });
  const statuses = await model.feedback(["a", "a", "a", "c"], new Int32Array([1, 1, 2, 2]));
  assert.deepEqual(statuses, ["learned", "repeated", "corrected", "unknown"]);
  const requestId = { writer: "w", sequence: 1 };
  await model.feedback(["b"], [1], { requestId });
  await model.feedback(["b"], [2], { requestId });
  assert.equal((await model.info()).learned, 3n);
});

test("strangers are flagged, cause drift, and can be promoted or dismissed", async () => {
  const model = await create(client, { dim: 4, baselineSize: 1000 });
  await model.learn(cloud(8000, 4), { labels: Array(8000).fill("usual") });
  const calm = await model.drift();
  assert.deepEqual([calm.ready, calm.drifting], [true, false]);

  const answers = await model.classify([...cloud(300, 4, 40, 2), ...cloud(300, 4, -90, 3)]);
  assert.deepEqual([answers.novel[0], answers.novelty[0] > 0.99], [1, true]);
  const drift = await model.drift();
  assert.deepEqual([drift.drifting, drift.events, drift.moved[0].label], [true, 1n, "usual"]);

  const candidates = await model.candidates();
  const [high, low] = [40, -90].map((at) => candidates.find(({ centre }) => Math.abs(centre[3] - at) < 1)!);
  assert.equal(high.nearestLabel, "usual");
  const neuron = await model.promote(high.id, { label: "new" });
  await model.dismiss(low.id);
  const { winner, label } = await model.classify(high.centre);
  assert.deepEqual([winner[0], label[0]], [neuron, "new"]);
  assert.ok((await model.candidates()).every(({ id }) => id !== high.id && id !== low.id));
});

test("the generated clients reach the other calls", async () => {
  const { name } = await create(client, { weights: [1, 2], weightLabels: ["a"] });
  const models = client.service(v1.ModelServiceDefinition);
  await models.addNeuron({ name, weights: packVectors([3, 4]) });
  const [part] = await collect(models.getNeurons({ name }));
  assert.deepEqual(unpackVectors(part.weights!), new Float32Array([1, 2, 3, 4]));
  assert.deepEqual(unpackLabels(part.labels!), ["a", null]);
  await refused(client.create(name, "lvq", { dim: 1 }), name, "ALREADY_EXISTS");
  await models.deleteModel({ name });
  await refused(client.model(name).info(), name, "NOT_FOUND");
});

test("bad input is refused with its cause, and changes nothing", async () => {
  const model: any = await create(client); // as from JavaScript
  const make = (settings: any) => create(client, settings);
  const [row, two] = [[1, 2], cloud(2, 2)];
  const calls: Record<string, () => Promise<unknown>> = {
    "the model's dim is 2": () => model.learn([1, 2, 3, 4]),
    "row 1 has NaN": () => model.learn([row, [1, NaN]]),
    "row 1 has null at index 0": () => model.learn([row, [null, 2]]),
    "row 0 has '2' at index 1": () => model.learn([1, "2"]),
    "row 1 has 1 numbers, but row 0 has 2": () => model.learn([row, [1]]),
    "row 1 must be an array of numbers": () => model.learn([row, 3]),
    "whole rows of dim 2": () => model.learn({ data: [1, 2, 3], dim: 2 }),
    "{data, dim}, not undefined": () => model.learn(),
    "must be an object with any of labels": () => model.learn(row, ["a"]),
    "cannot have 'label'": () => model.learn(row, { label: "a" }),
    "cannot have 'labels'": () => model.classify(row, { labels: ["a"] }),
    "labels must be an array": () => model.learn(two, { labels: "ab" }),
    "labels has 1 entries for 2 rows": () => model.learn(two, { labels: ["a"] }),
    "row 1 is 1; they must be all text": () => model.learn(two, { labels: ["a", 1] }),
    "row 1 is 'a'; they must be all text": () => model.learn(two, { labels: [1, "a"] }),
    "row 0 is 0.5": () => model.learn(row, { labels: [0.5] }),
    "row 0 is undefined": () => model.learn(row, { labels: [undefined] }),
    "row 0 is 9223372036854775808n": () => model.learn(row, { labels: [2n ** 63n] }),
    "valid text": () => model.learn(row, { labels: ["🐈".slice(0, 1)] }),
    "ids has 0 entries for 1 rows": () => model.learn(row, { ids: [] }),
    "ids: row 0 has 7": () => model.learn(row, { ids: [7] }),
    "observe must be true or false": () => model.learn(row, { observe: "false" }),
    "a whole sequence": () => model.learn(row, { requestId: { writer: "w", sequence: 1.5 } }),
    "ids must be an array": () => model.feedback("a", ["b"]),
    "a whole number, not undefined": () => model.promote(),
    "must be an object with any of label": () => model.promote(0n, "a"),
    "cannot have 'max_neurons'": () => make({ dim: 2, max_neurons: 5 }),
    "dim cannot be 2.5": () => make({ dim: 2.5 }),
    "allowMissing cannot be 'false'": () => make({ dim: 2, allowMissing: "false" }),
    "weightLabels needs weights": () => make({ dim: 2, weightLabels: ["a"] }),
    "'manhattan'": () => make({ dim: 2, metric: "manhattan" }),
  };
  for (const [cause, call] of Object.entries(calls)) await refused(call(), cause);
  assert.equal((await model.info()).revision, 1n);
});
