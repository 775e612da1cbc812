// The packages in the folder that PACKAGES names, as a user with no Rust installs and runs them. It needs uv and buildah.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { call } from "./support/clients.mjs";
import { until } from "./support/hubs.mjs";
import { ROOT } from "./support/programs.mjs";
import { freePort, startProcess } from "./support/servers.mjs";
import { startRecorder } from "./support/throughline.mjs";

const home = mkdtempSync(join(tmpdir(), "throughline-"));
after(() => rmSync(home, { recursive: true }));
symlinkSync(process.env.PACKAGES ?? assert.fail("Set PACKAGES to the folder that packaging/build wrote."), join(home, "dist"));
/** @param {string} pattern */
const packages = (pattern) => globSync(join(home, "dist", pattern));

// This folder is the whole of PATH, so it is sure that no Rust is there.
mkdirSync(join(home, "tools"));
for (const name of ["sh", "tar", "gzip", "node", "npm", "npx", "uv", "uvx"]) {
  symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(home, "tools", name));
}
symlinkSync(execFileSync("python3", ["-c", "import sys; print(sys.executable, end='')"], { encoding: "utf8" }), join(home, "tools", "python3"));
const env = { HOME: home, PATH: join(home, "tools"), UV_OFFLINE: "1", UV_TOOL_BIN_DIR: join(home, "uv"), npm_config_prefix: join(home, "npm") };

const manual = readFileSync(join(ROOT, "docs", "program.md"), "utf8");
for (const start of ["uv tool install", "npm install", "tar xzf"]) {
  const command = new RegExp(`\`(${start} .*?)\``).exec(manual)?.[1] ?? assert.fail(`The manual has no \`${start}\`.`);
  execFileSync("sh", ["-c", command], { cwd: home, env, stdio: ["ignore", "ignore", "inherit"] });
}
const withoutExecve = join(home, "old-node.cjs");
writeFileSync(withoutExecve, "delete process.execve;");
const launcher = join(home, "npm", "bin", "throughline-mcp");
const INSTALLED = {
  "the wheel": [join(home, "uv", "throughline-mcp")],
  "the npm package": [launcher],
  "the npm package under an older Node.js": [process.execPath, "--require", withoutExecve, launcher],
  "the archive": [join(home, "throughline")],
};
const RUNNERS = {
  uvx: ["uvx", "--from", ...packages("*.whl"), "throughline-mcp"],
  npx: ["npx", "--offline", "--yes", ...packages("*.tgz").map((path) => `--package=${path}`), "throughline-mcp"],
};

/** @param {import("node:test").TestContext} t */
async function sourceFlags(t) {
  const document = { openapi: "3.1.0", paths: { "/greeting": { get: { operationId: "greet" } } } };
  const api = await startRecorder(t, ({ target }) => Response.json(target === "/greeting" ? { text: "Grüß dich" } : document));
  return ["--openapi", `${api.url}/openapi.json`];
}

/** @param {import("node:test").TestContext} t @param {string[]} program */
async function callOverStdio(t, [command, ...args]) {
  const client = new Client({ name: "throughline-e2e", version: "1.0.0" });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command, args: [...args, "serve", "--stdio", ...(await sourceFlags(t))], env, cwd: home }));
  assert.deepEqual(await call(client, "greet"), { text: "Grüß dich" });
}

for (const [name, program] of Object.entries({ ...RUNNERS, ...INSTALLED })) {
  test(`an official client calls a tool through ${name}, and exit codes pass`, async (t) => {
    const [command, ...args] = program;
    const statuses = [["--version"], ["tools", "--openapi", "missing.json"], ["--wrong"]].map((more) => spawnSync(command, [...args, ...more], { env, cwd: home }).status);
    assert.deepEqual(statuses, [0, 1, 2]);
    await callOverStdio(t, program);
  });
}

for (const [name, [command, ...args]] of Object.entries(INSTALLED)) {
  test(`signals reach the program of ${name}`, async (t) => {
    const port = await freePort();
    const server = await startProcess(command, { args: [...args, "serve", "--listen", `127.0.0.1:${port}`, ...(await sourceFlags(t))], env, port });
    t.after(() => server.stop());
    process.kill(Number(server.pid), "SIGHUP");
    await until("it has reloaded", () => /reloaded/.test(server.output()));
    assert.equal(await server.stop(), 0);
  });
}

test("the image's program serves from the image's files alone, as the image's user", async (t) => {
  const storage = ["--root", join(home, "images"), "--runroot", join(home, "state"), "--storage-driver", "vfs"];
  /** @param {string[]} args */
  const buildah = (...args) => execFileSync("buildah", [...storage, ...args], { encoding: "utf8" }).trim();
  const container = buildah("from", "--quiet", `docker-archive:${packages("*-image.tar")[0]}`);
  const { User, Entrypoint } = JSON.parse(buildah("inspect", container)).OCIv1.config;
  assert.equal(User, "65532:65532");
  const path = execFileSync("sh", ["-c", "command -v buildah"], { encoding: "utf8" }).trim();
  await callOverStdio(t, [path, ...storage, "run", "--isolation", "chroot", container, "--", ...Entrypoint]);
});
