// The Node section of docs/other-clients.md, followed as a user would: from a clean checkout, in an empty folder.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { ROOT, scratchFolder, serve } from "./support.js";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const section = read("docs/other-clients.md").match(/^## Node\n(.*?)^## /ms)![1];
const blocks = (language: string) =>
  Array.from(section.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs")), (match) => match[1]).join("\n");

test("the manual's program runs from the tarball, as JavaScript and as strict TypeScript", async (t) => {
  const [checkout, app] = ["checkout", "app"].map((name) => join(scratchFolder(), name));
  const filter = (path: string) => !["node_modules", "dist", "generated"].includes(basename(path));
  for (const part of ["LICENSE", "proto", "clients/node"]) {
    cpSync(join(ROOT, part), join(checkout, part), {
      recursive: true,
      filter: (path) => filter(path) && !path.endsWith(".tgz"),
    });
  }
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), "{}");
  // What `npm test` puts there would lead the inner npm back to this package.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(config_local|package)/.test(name)),
  );
  const run = async (file: string, ...words: string[]) => {
    const ran = promisify(execFile)(file, words, {
      cwd: app,
      env: { ...env, npm_config_audit: "false", NO_COLOR: "1" },
    });
    return (await ran.catch((error) => assert.fail(error.message + error.stdout))).stdout;
  };
  await run("sh", "-ec", blocks("sh").replaceAll("/path/to/voronoid", checkout));

  for (const language of ["mjs", "mts"]) {
    const server = await serve();
    t.after(() => server.stop());
    const program = blocks("js").replaceAll("127.0.0.1:50051", server.address);
    if (language === "mjs") writeFileSync(join(app, "main.mjs"), program);
    else {
      const mistake = '// @ts-expect-error\nconst mistake = () => client.create("m", "lvq", { dim: "2" });';
      writeFileSync(join(app, "main.mts"), `${program}\n${mistake}`);
      await run(join(ROOT, "clients/node/node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "main.mts");
    }
    const expected = Array.from(program.matchAll(/console\.log\(.*\); \/\/ (.*)/g), (match) => match[1]);
    assert.deepEqual((await run(process.execPath, "main.mjs")).trimEnd().split("\n"), expected);
  }
});

test("the package has the server's version, and its lock file names no registry", () => {
  const { version } = JSON.parse(read("clients/node/package.json"));
  assert.ok(read("core/voronoid/__init__.py").includes(`__version__ = "${version}"`));
  assert.doesNotMatch(read("clients/node/package-lock.json"), /"resolved"/);
});
