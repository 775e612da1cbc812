// Runs the `throughline` program, and the servers that its tests put around it.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { binary } from "./programs.mjs";
import { freePort, startServer } from "./servers.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

/** The program uses only the proxy that a test names, and never the machine's. */
const NO_PROXIES = Object.fromEntries(
  ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]).map((name) => [name, ""]),
);

export const program = () => binary("throughline-cli");

/**
 * Runs the program to its end.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @param {string} [input] All of its standard input.
 * @returns {Promise<{ code: number | null, stdout: string, stderr: string }>}
 */
export function run(args, env = {}, input = undefined) {
  const options = { env: { ...process.env, ...NO_PROXIES, ...env }, maxBuffer: 1 << 28, timeout: 120_000 };
  return new Promise((resolve) => {
    const child = execFile(program(), args, options, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.end(input);
  });
}

/**
 * Serves on loopback, until the test ends.
 * @param {TestContext} t
 * @param {string[]} args
 * @param {{ env?: Record<string, string>, port?: number }} [options]
 */
export async function serve(t, args, { env, port } = {}) {
  port ??= await freePort();
  const listen = ["--listen", `127.0.0.1:${port}`];
  const server = await startServer("throughline-cli", { port, env: { ...NO_PROXIES, ...env }, args: ["serve", ...listen, ...args] });
  t.after(() => server.stop());
  return { ...server, mcp: `${server.url}/mcp` };
}

/**
 * Writes a file that lasts until the test ends.
 * @param {TestContext} t
 * @param {string} name
 * @param {string} text
 */
export function scratchFile(t, name, text) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/**
 * The records of the calls that have ended.
 * @param {string} file
 */
export const auditLines = (file) => allAuditLines(file).filter(({ outcome }) => outcome !== "sending");

/**
 * The records of an audit file. It throws if a line is not whole.
 * @param {string} file
 * @returns {Record<string, unknown>[]}
 */
export function allAuditLines(file) {
  const lines = readFileSync(file, "utf8").split(/(?<=\n)/);
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/**
 * @typedef {object} Recorded
 * @property {string} method
 * @property {string} target The path and query, as sent.
 * @property {import("node:http").IncomingHttpHeaders} headers
 * @property {Buffer<ArrayBuffer>} body
 */

/**
 * A server on loopback that records every request, until the test ends.
 * @param {TestContext} t
 * @param {(request: Recorded) => Response | Promise<Response>} [answer]
 */
export async function startRecorder(t, answer = () => Response.json({ ok: true })) {
  /** @type {Recorded[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method = "", url: target = "", headers } = request;
    const recorded = { method, target, headers, body: Buffer.from(await buffer(request)) };
    requests.push(recorded);
    const reply = await answer(recorded);
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(Buffer.from(await reply.arrayBuffer()));
  });
  const port = await freePort();
  await once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  t.after(stop);
  return { url: `http://127.0.0.1:${port}`, requests, stop };
}
