#!/usr/bin/env node
// Starts the samples and MCP Inspector on loopback, without Docker. docs/demo.md lists the settings.
import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const DEMO = fileURLToPath(new URL(".", import.meta.url));
const INSPECTOR = join(DEMO, "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js");
const CHAT = join(DEMO, "../examples/chat-room");
const SIGNALR_CLIENT = join(CHAT, "node_modules/@microsoft/signalr/dist/browser/signalr.min.js");
const HOST = "127.0.0.1";
const SAMPLES = {
  "todo-api": portSetting("TODO_PORT", "5080"),
  "book-catalog": portSetting("BOOKS_PORT", "5081"),
  "chat-room": portSetting("CHAT_PORT", "5082"),
  "booking-notes": portSetting("BOOKING_PORT", "5083"),
};
const CLIENT = portSetting("CLIENT_PORT", "6274");

/**
 * @param {string} variable
 * @param {string} usual
 */
function portSetting(variable, usual) {
  return { variable, port: process.env[variable] || usual };
}

/** A sample would advise `PORT`, which this script overrides. All are held at once, to find two that are the same. */
async function checkPorts() {
  const probes = [];
  try {
    for (const { variable, port } of [...Object.values(SAMPLES), CLIENT]) {
      if (!/^[1-9]\d*$/.test(port) || Number(port) > 65535) {
        throw new Error(`"${port}" is not a port. Set ${variable} to a number from 1 to 65535.`);
      }
      const probe = createServer((socket) => socket.destroy()).listen(Number(port), HOST);
      probes.push(probe);
      await once(probe, "listening").catch((error) => {
        throw new Error(`${error.message}. Set ${variable} to another port.`);
      });
    }
  } finally {
    for (const probe of probes) probe.close();
  }
}

/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
let stopping = false;

/** @param {string} [failure] */
function stop(failure) {
  if (stopping) return;
  stopping = true;
  if (failure) {
    console.error(`demo: ${failure}`);
    process.exitCode = 1;
  }
  for (const child of children) child.kill();
}

/**
 * Runs a program, and resolves when it has ended. If it fails, the demo stops.
 * @param {string} name
 * @param {string[]} command
 * @param {Record<string, string>} [env]
 */
async function run(name, [program, ...args], env) {
  if (stopping) return;
  const child = spawn(program, args, { stdio: ["ignore", "inherit", "inherit"], env: { ...process.env, HOST, ...env } });
  children.push(child);
  child.on("error", (error) => stop(`${name} could not start: ${error.message}`));
  const code = await new Promise((resolve) => child.on("close", resolve));
  if (code !== 0) stop(`${name} failed. Its output is above.`);
}

/** Builds the samples, and returns the folder that holds them. */
function build() {
  const packages = Object.keys(SAMPLES).flatMap((name) => ["--package", name]);
  execFileSync("cargo", ["build", ...packages], { cwd: DEMO, stdio: "inherit" });
  const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: DEMO, encoding: "utf8" });
  return join(JSON.parse(metadata).target_directory, "debug");
}

async function main() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major * 100 + minor < 2219) throw new Error(`Inspector needs Node.js 22.19 or later, not ${process.version}.`);
  await checkPorts();
  for (const [cwd, needed] of [[DEMO, INSPECTOR], [CHAT, SIGNALR_CLIENT]]) {
    // npm writes the hidden file last, so an installation that was interrupted lacks it.
    if (![needed, join(cwd, "node_modules/.package-lock.json")].every(existsSync)) execSync("npm ci", { cwd, stdio: "inherit" });
  }
  const programs = process.env.SAMPLES_DIR ?? build();

  const folder = mkdtempSync(join(tmpdir(), "throughline-demo-"));
  const configuration = join(folder, "inspector.json");
  process.on("exit", () => rmSync(folder, { recursive: true }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop());

  for (const [name, { port }] of Object.entries(SAMPLES)) run(name, [join(programs, name)], { PORT: port, SIGNALR_CLIENT }).then(() => stop());
  await run("Signing in", [
    process.execPath,
    join(DEMO, "sign-in.mjs"),
    configuration,
    `todo=http://${HOST}:${SAMPLES["todo-api"].port}/mcp`,
    `books=http://${HOST}:${SAMPLES["book-catalog"].port}/books/mcp`,
    `chat=http://${HOST}:${SAMPLES["chat-room"].port}/mcp`,
  ]);
  await run("Inspector", [process.execPath, INSPECTOR, "--web", "--config", configuration], { CLIENT_PORT: CLIENT.port });
}

await main().then(
  () => stop(),
  (error) => stop(error.message),
);
