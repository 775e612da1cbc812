// What abuse and long use do to a server's memory. It reads /proc, so it needs Linux.
// bench/soak runs this with a release build and a million calls.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { binary } from "../support/programs.mjs";
import { startProcess } from "../support/servers.mjs";

const PROGRAM = process.env.STRESS_SERVER ?? binary("test-server");
const SOAK_CALLS = Number(process.env.SOAK_CALLS ?? 8000);
const HEADERS = { "content-type": "application/json", accept: "application/json", authorization: "Bearer alice" };

const folder = mkdtempSync(join(tmpdir(), "stress-"));
const GZIP_FILE = join(folder, "bomb.gz");
writeFileSync(GZIP_FILE, gzipSync(Buffer.alloc(200_000_000, " ")));
after(() => rmSync(folder, { recursive: true }));

/**
 * @param {import("../support/servers.mjs").Server} server
 * @param {"VmHWM" | "VmRSS"} figure
 */
function mebibytes(server, figure) {
  const status = readFileSync(`/proc/${server.pid}/status`, "utf8");
  return Number.parseInt(status.split(`${figure}:`)[1] ?? "") / 1024;
}

/**
 * Sends 50 MB unless the server answers first, and gives the start of its answer.
 * @param {number} port
 * @param {boolean} isChunked
 */
async function upload(port, isChunked) {
  const socket = connect(port, "127.0.0.1").setEncoding("utf8");
  let answer = "";
  const over = new Promise((resolve) => socket.on("close", resolve));
  socket.on("data", (text) => (answer += text)).on("error", () => {});
  await once(socket, "connect");
  const framing = isChunked ? "transfer-encoding: chunked" : "content-length: 50000000";
  const lines = Object.entries(HEADERS).map(([name, value]) => `${name}: ${value}`);
  socket.write(["POST /mcp HTTP/1.1", "host: localhost", framing, ...lines, "", ""].join("\r\n"));
  const spaces = " ".repeat(100_000);
  for (let sent = 0; sent < 500 && !answer && !socket.destroyed; sent++) {
    socket.write(isChunked ? `186a0\r\n${spaces}\r\n` : spaces);
    // Slowly enough to read the answer before the closed connection discards it.
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  await over;
  return answer;
}

for (const layer of ["built-in", "rmcp"]) {
  for (const overHttp of ["0", "1"]) {
    describe(`abuse: ${layer}, ${overHttp === "1" ? "over HTTP" : "in process"}`, () => {
      /** @type {import("../support/servers.mjs").Server} */
      let server;
      before(async () => {
        server = await startProcess(PROGRAM, { args: ["stress"], env: { MCP_LAYER: layer, OVER_HTTP: overHttp, GZIP_FILE } });
      });
      after(() => server.stop());

      /** @param {string} params */
      const post = (params) =>
        fetch(`${server.url}/mcp`, {
          method: "POST",
          headers: HEADERS,
          body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`,
        }).then((response) => response.text());

      test("each gets a clear answer, and the server stays under 64 MiB", async (context) => {
        for (const kind of ["large", "endless"]) {
          assert.match(await post(`{"name":"flood","arguments":{"kind":"${kind}"}}`), /was cut/);
        }
        for (const kind of ["events", "lines"]) {
          assert.match(await post(`{"name":"flood","arguments":{"kind":"${kind}"}}`), /"truncated":true/);
        }
        const nested = JSON.parse(await post(`{"name":"flood","arguments":{"kind":"nested"}}`)).result;
        assert.deepEqual([nested.content[0].text.length, nested.structuredContent], [500_000, undefined]);
        assert.match(await post(`{"name":"compressed"}`), /larger than the limit/);
        assert.match(await post("[".repeat(3_000_000)), /nests deeper/);
        for (const isChunked of [false, true]) {
          assert.match(await upload(server.port, isChunked), /^HTTP\/1.1 413/);
        }

        const peak = mebibytes(server, "VmHWM");
        context.diagnostic(`peak: ${peak.toFixed(1)} MiB`);
        assert.ok(peak < 64, `the peak was ${peak} MiB`);
      });
    });
  }

  test(`soak: ${layer}, ${SOAK_CALLS} mixed calls with no wrong answer and flat memory`, async (context) => {
    const server = await startProcess(PROGRAM, { args: ["stress"], env: { MCP_LAYER: layer } });
    context.after(() => server.stop());

    const sizes = [];
    for (let quarter = 0; quarter < 4; quarter++) {
      await promisify(execFile)(PROGRAM, ["soak", String(server.port), String(Math.ceil(SOAK_CALLS / 4))]);
      sizes.push(mebibytes(server, "VmRSS"));
    }
    context.diagnostic(`MiB after each quarter: ${sizes.map((size) => size.toFixed(1)).join(", ")}`);
    assert.ok(Math.max(...sizes) - (sizes[0] ?? NaN) < 4, `memory grew: ${sizes.join(", ")}`);
  });
}
