// Starts servers on loopback for a test. The test stops them: `after(() => server.stop())`.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { PYTHON, ROOT, binary, redisServer } from "./programs.mjs";

const START_MS = 120_000;
const STOP_MS = 20_000;
const OUTPUT_KEPT = 1_000_000;

/**
 * @typedef {object} Server
 * @property {string} url Scheme, host and port, with no trailing slash.
 * @property {number} port
 * @property {number | undefined} pid
 * @property {() => string} output What it has printed so far, on both streams.
 * @property {(signal?: NodeJS.Signals) => Promise<number | null>} stop Waits for the exit, and gives its code.
 */

/**
 * @typedef {object} Options
 * @property {Record<string, string>} [env] Added to this process's environment, after `HOST` and `PORT`.
 * @property {string[]} [args]
 * @property {string} [cwd] By default, the repository's root.
 * @property {number} [port] By default, a free one.
 * @property {string | RegExp} [ready] A path that answers 200 once it is up (`/health`), or something that it prints.
 */

/**
 * Starts the program of a workspace package.
 * @param {string} packageName
 * @param {Options} [options]
 */
export function startServer(packageName, options) {
  return startProcess(binary(packageName), options);
}

/**
 * Starts one of the servers of e2e/servers/test-server.
 * @param {"conformance" | "hubs" | "oauth" | "stress"} name
 * @param {Options} [options]
 */
export function startTestServer(name, options) {
  return startServer("test-server", { ...options, args: [name] });
}

/**
 * Starts a Python script, with the packages of e2e/requirements.txt.
 * @param {string} script Relative to the repository's root.
 * @param {Options} [options]
 */
export function startPython(script, options = {}) {
  return startProcess(PYTHON, { ...options, args: [script, ...(options.args ?? [])] });
}

/**
 * Starts a Redis that saves nothing.
 * @param {number} [port]
 * @returns {Promise<Server>}
 */
export async function startRedis(port) {
  port ??= await freePort();
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--save", "", "--dir", tmpdir()];
  const server = await startProcess(redisServer(), { args, port, ready: /Ready to accept connections/ });
  return { ...server, url: `redis://127.0.0.1:${port}` };
}

/**
 * Starts any program, and waits until it is ready.
 * @param {string} command
 * @param {Options} [options]
 * @returns {Promise<Server>}
 */
export async function startProcess(command, { env = {}, args = [], cwd = ROOT, port, ready = "/health" } = {}) {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, HOST: "127.0.0.1", PORT: String(port), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => (output = (output + text).slice(-OUTPUT_KEPT)));
  }
  await once(child, "spawn");
  const exited = once(child, "exit");
  const leaveNothingBehind = () => child.kill("SIGTERM");
  process.once("exit", leaveNothingBehind);

  /** @type {Server["stop"]} */
  const stop = async (signal = "SIGTERM") => {
    child.kill(signal);
    const impatience = setTimeout(() => child.kill("SIGKILL"), STOP_MS);
    await exited;
    clearTimeout(impatience);
    process.off("exit", leaveNothingBehind);
    return child.exitCode;
  };

  const deadline = Date.now() + START_MS;
  while (!(typeof ready === "string" ? await answers(url + ready) : ready.test(output))) {
    if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`${command} did not become ready. It printed:\n${output}`);
    }
    await sleep(50);
  }
  return { url, port, pid: child.pid, output: () => output, stop };
}

/** @param {string} url */
async function answers(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  await response?.body?.cancel();
  return response?.ok ?? false;
}

/** @type {Set<number>} */
const handedOut = new Set();

/** A free loopback port, below the range that outgoing connections draw from, so that it stays free. */
export async function freePort() {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomInt(20_000, 32_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const probe = createServer().listen(port, "127.0.0.1");
    if (await once(probe, "listening").catch(() => false)) {
      await once(probe.close(), "close");
      return port;
    }
  }
  throw new Error("Found no free port between 20000 and 32000.");
}
