// Runs the official conformance suite against the test server. docs/conformance.md explains what is left out.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";
import { parse } from "yaml";
import { E2E, npmCommand } from "../support/programs.mjs";
import { startTestServer } from "../support/servers.mjs";

const REQUIREMENTS = join(E2E, "node_modules", "@modelcontextprotocol", "conformance", "requirements");

/** These need a subscription, or a log level that is stored in a session. */
const NEED_A_SESSION = {
  "logging-set-level": "FAILURE",
  "tools-call-with-logging": "FAILURE",
  "resources-subscribe": "FAILURE",
  "resources-unsubscribe": "FAILURE",
  "server-session-terminated-returns-404": "FAILURE",
};

/**
 * How each revision is run, and every check that does not succeed. One that starts to succeed fails the test too, so
 * this stays exact.
 * @type {Record<string, { selection: string[], leftOut: Record<string, string> }>}
 */
const REVISIONS = {
  "2026-07-28": {
    selection: ["--requirements", "2026-07-28"],
    leftOut: {
      // The suite skips this for every server.
      "tasks-status-notifications": "SKIPPED",
    },
  },
  "2025-11-25": { selection: ["--requirements", "2025-11-25"], leftOut: NEED_A_SESSION },
  "2025-06-18": { selection: ["--suite", "all", "--spec-version", "2025-06-18"], leftOut: NEED_A_SESSION },
};

/**
 * The checks of each scenario that ran.
 * @param {string} url
 * @param {string[]} selection
 * @returns {Promise<Map<string, { id: string, status: string, errorMessage?: string }[]>>}
 */
async function runSuite(url, selection) {
  const folder = mkdtempSync(join(tmpdir(), "conformance-"));
  try {
    // The exit code cannot tell the checks that are left out from others, so the reports decide.
    const run = promisify(execFile)(npmCommand("conformance"), ["server", "--url", url, ...selection, "--output-dir", folder], { timeout: 600_000 });
    const { stdout, stderr } = await run.catch((failure) => failure);
    const reports = readdirSync(folder);
    assert.ok(reports.length > 0, `The suite wrote no report. It printed:\n${stdout}${stderr}`);
    return new Map(
      reports.map((report) => [
        report.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
        JSON.parse(readFileSync(join(folder, report, "checks.json"), "utf8")),
      ]),
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

for (const layer of ["built-in", "rmcp"]) {
  describe(`the ${layer} layer`, () => {
    /** @type {import("../support/servers.mjs").Server} */
    let server;
    before(async () => {
      server = await startTestServer("conformance", { env: { MCP_LAYER: layer } });
    });
    after(() => server.stop());

    for (const [revision, { selection, leftOut }] of Object.entries(REVISIONS)) {
      test(revision, async (t) => {
        const scenarios = await runSuite(`${server.url}/mcp`, selection);
        const checks = [...scenarios.values()].flat().filter(({ status }) => status !== "INFO");
        const others = checks.filter(({ status }) => status !== "SUCCESS");
        assert.deepEqual(
          Object.fromEntries(others.map(({ id, status }) => [id, status])),
          leftOut,
          others.map(({ id, status, errorMessage }) => `${id}: ${status} ${errorMessage ?? ""}`).join("\n") || undefined,
        );
        /** @type {string[]} */
        const required = selection[0] === "--requirements" ? parse(readFileSync(join(REQUIREMENTS, `${revision}.yaml`), "utf8")).server : ["ping"];
        for (const scenario of required.filter((scenario) => !(scenario in leftOut))) {
          assert.ok(scenarios.get(scenario)?.some(({ status }) => status === "SUCCESS"), `No check of ${scenario} ran.`);
        }
        t.diagnostic(`${checks.length - others.length} of ${checks.length} checks succeed, in ${scenarios.size} scenarios`);
      });
    }
  });
}
