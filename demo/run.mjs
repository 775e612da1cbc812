#!/usr/bin/env node
// Starts the samples and MCP Inspector on loopback, without Docker. docs/demo.md lists the settings.
import { execFileSync, execSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const DEMO = fileURLToPath(new URL(".", import.meta.url));
const INSPECTOR = join(DEMO, "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js");
const HOST = "127.0.0.1";
const PORTS = {
  "todo-api": process.env.TODO_PORT ?? "5080",
  "book-catalog": process.env.BOOKS_PORT ?? "5081",
  "chat-room": process.env.CHAT_PORT ?? "5082",
  "booking-notes": process.env.BOOKING_PORT ?? "5083",
};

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
  const packages = Object.keys(PORTS).flatMap((name) => ["--package", name]);
  execFileSync("cargo", ["build", ...packages], { cwd: DEMO, stdio: "inherit" });
  const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: DEMO, encoding: "utf8" });
  return join(JSON.parse(metadata).target_directory, "debug");
}

async function main() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major * 100 + minor < 2219) throw new Error(`Inspector needs Node.js 22.19 or later, not ${process.version}.`);
  for (const cwd of [DEMO, join(DEMO, "../examples/chat-room")]) {
    if (!existsSync(join(cwd, "node_modules"))) execSync("npm ci", { cwd, stdio: "inherit" });
  }
  const programs = process.env.SAMPLES_DIR ?? build();

  const folder = mkdtempSync(join(tmpdir(), "throughline-demo-"));
  const configuration = join(folder, "inspector.json");
  process.on("exit", () => rmSync(folder, { recursive: true }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop());

  for (const [name, PORT] of Object.entries(PORTS)) run(name, [join(programs, name)], { PORT }).then(() => stop());
  await run("Signing in", [
    process.execPath,
    join(DEMO, "sign-in.mjs"),
    configuration,
    `todo=http://${HOST}:${PORTS["todo-api"]}/mcp`,
    `books=http://${HOST}:${PORTS["book-catalog"]}/books/mcp`,
    `chat=http://${HOST}:${PORTS["chat-room"]}/mcp`,
  ]);
  await run("Inspector", [process.execPath, INSPECTOR, "--web", "--config", configuration]);
}

await main().then(
  () => stop(),
  (error) => stop(error.message),
);
