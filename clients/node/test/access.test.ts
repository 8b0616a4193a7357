import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client, type ClientOptions } from "../src/index.js";
import { collect, create, refused, scratchFolder, serve } from "./support.js";

const folder = scratchFolder();

function certificate(name: string, hosts = "IP:127.0.0.1") {
  const [cert, key] = [join(folder, `${name}.pem`), join(folder, `${name}.key`)];
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=${hosts}`;
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  return { cert, key };
}

const [ours, theirs] = [certificate("caller"), certificate("server")];
const token = "secret-of-admin-0123456789";
const flags = ["--no-store", "--tls-cert", theirs.cert, "--tls-key", theirs.key, "--tls-client-ca", ours.cert];
const server = await serve(flags, { VORONOID_TOKEN: token });
after(() => server.stop());
const files = { ca: readFileSync(theirs.cert), cert: readFileSync(ours.cert, "utf8"), key: readFileSync(ours.key) };

async function use(options: ClientOptions, address = server.address) {
  using client = new Client(address, options);
  return await collect((await create(client)).stream([{ x: [1, 2] }]));
}

test("calls and streams carry the token, over mutual TLS", async () => {
  assert.equal((await use({ ...files, token: `${token}\n` })).length, 1);
  await refused(use(files), "token", "UNAUTHENTICATED");
});

test("the token comes from the environment, unless one is given", async (t) => {
  process.env.VORONOID_TOKEN = token;
  t.after(() => delete process.env.VORONOID_TOKEN);
  assert.equal((await use(files)).length, 1);
  await refused(use({ ...files, token: "" }), "token", "UNAUTHENTICATED");
});

test("both ends must trust each other", async () => {
  await refused(use({ ...files, token, ca: files.cert }), "self-signed", "UNAVAILABLE");
  await refused(use({ token, tls: true }), "self-signed", "UNAVAILABLE");
  await refused(use({ token, ca: files.ca }), server.address, "UNAVAILABLE");
  await refused(use({ token }), server.address, "UNAVAILABLE");
});

test("the certificate must name the host that was asked for", async (t) => {
  const { cert, key } = certificate("named", "DNS:localhost,DNS:unnamed.invalid,IP:127.0.0.2");
  const named = await serve(["--no-store", "--tls-cert", cert, "--tls-key", key]);
  t.after(() => named.stop());
  const [ca, byName] = [readFileSync(cert), (address: string) => address.replace("127.0.0.1", "localhost")];
  assert.equal((await use({ ca }, byName(named.address))).length, 1);
  await refused(use({ ca }, named.address), "does not match", "UNAVAILABLE");
  await refused(use({ ...files, token }, byName(server.address)), "localhost", "UNAVAILABLE");
});

test("faulty options are refused before any call", async () => {
  await refused(use({ ca: theirs.cert }), "not their paths");
  await refused(use({ ...files, key: readFileSync(theirs.key) }), "mismatch");
  await refused(use({ cert: files.cert }), "go together");
  await refused(use({ token: "two words" }), "has a space");
  await refused(use({ ssl: true } as ClientOptions), "cannot have 'ssl'");
  await refused(use({}, `https://${server.address}`), "a host and a port");
});
