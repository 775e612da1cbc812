// Runs the demo script, and reads each of its connections with Inspector's command line.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { ROOT, binary } from "../support/programs.mjs";
import { freePort, startProcess } from "../support/servers.mjs";
import { TOOLS } from "../support/tool-lists.mjs";

const SCRIPT = join(ROOT, "demo", "run.mjs");
const INSPECTOR = join(ROOT, "demo", "node_modules", ".bin", "mcp-inspector");
const CALLERS = /** @type {const} */ ([
  ["anonymous", "anonymous"],
  ["alice-user", "alice"],
  ["root-admin", "root"],
]);

const [program] = ["todo-api", "book-catalog", "chat-room", "booking-notes"].map(binary);
// Keeps Inspector away from the developer's own settings and keychain.
const isolated = { HOME: mkdtempSync(join(tmpdir(), "inspector-")), MCP_INSPECTOR_SECRET_STORE: "memory" };

async function freePorts() {
  /** @type {Record<string, string>} */
  const ports = {};
  for (const name of ["TODO", "BOOKS", "CHAT", "BOOKING", "CLIENT", "MCP_SANDBOX", "MCP_APP_ORIGIN"]) {
    ports[`${name}_PORT`] = String(await freePort());
  }
  return ports;
}

const settings = { ...isolated, SAMPLES_DIR: dirname(program), MCP_AUTO_OPEN_ENABLED: "false" };
const ports = await freePorts();
const demo = await startProcess(SCRIPT, { env: { ...settings, ...ports }, port: Number(ports.CLIENT_PORT), ready: "/" });
after(async () => {
  await demo.stop();
  rmSync(isolated.HOME, { recursive: true });
});
const configuration = demo.output().match(/configuration is in (.+)/)?.[1] ?? assert.fail(demo.output());

for (const [sample, lists] of Object.entries(TOOLS)) {
  for (const [label, caller] of CALLERS) {
    const connection = `${sample}-${label}`;
    test(`Inspector lists ${lists[caller].length} tools for ${connection}`, async () => {
      // With --strict, Inspector fails on a schema that some client would refuse.
      const args = ["--cli", "--config", configuration, "--server", connection, "--method", "tools/list", "--strict"];
      const { stdout } = await promisify(execFile)(INSPECTOR, args, { env: { ...process.env, ...isolated } });
      /** @type {{ tools: { name: string }[] }} */
      const { tools } = JSON.parse(stdout);
      assert.deepEqual(tools.map(({ name }) => name).sort(), lists[caller]);
    });
  }
}

test("a port that is taken stops the script, which says so", async () => {
  const env = { ...process.env, ...settings, ...(await freePorts()), TODO_PORT: ports.TODO_PORT };
  await assert.rejects(promisify(execFile)(SCRIPT, { env, timeout: 120_000 }), {
    code: 1,
    stderr: /Cannot listen on .*demo: todo-api failed/s,
  });
});

test("Ctrl-C stops everything, and removes the tokens", async () => {
  assert.equal(await demo.stop("SIGINT"), 0);
  for (const port of Object.values(ports)) await assert.rejects(fetch(`http://127.0.0.1:${port}/health`));
  assert.ok(!existsSync(configuration));
});
