// Runs the official conformance suite against conformance-server. docs/conformance.md explains the selection.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";
import { npmCommand } from "../support/programs.mjs";
import { startServer } from "../support/servers.mjs";

const SUITE = npmCommand("conformance");

const SCENARIOS = [
  "server-initialize",
  "ping",
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-audio",
  "tools-call-embedded-resource",
  "tools-call-mixed-content",
  "tools-call-error",
  "tools-call-with-progress",
  "json-schema-2020-12",
  "dns-rebinding-protection",
  "http-header-validation",
  "http-custom-header-server-validation",
  "server-stateless",
  "caching",
];

/**
 * Every check that does not succeed. One that starts to succeed fails the test too, so this stays exact.
 * @type {Record<string, Record<string, string>>}
 */
const LEFT_OUT = {
  "server-stateless": {
    // These need a tool that asks the client for sampling or elicitation.
    "sep-2575-server-rejects-undeclared-capability": "FAILURE",
    "sep-2575-missing-capability-http-400": "FAILURE",
    "sep-2575-http-server-no-independent-requests-on-stream": "FAILURE",
    // The tool list never changes, so there is nothing to subscribe to.
    "sep-2575-server-sends-subscription-ack": "SKIPPED",
    "sep-2575-server-tags-subscription-id": "SKIPPED",
    "sep-2575-server-honors-notification-filter": "SKIPPED",
    "sep-2575-server-sends-prompts-list-changed-on-subscription": "SKIPPED",
    "sep-2575-server-sends-tools-list-changed-on-subscription": "SKIPPED",
  },
  caching: {
    // These need prompts or resources.
    "sep-2549-prompts-list-caching-hints": "FAILURE",
    "sep-2549-resources-list-caching-hints": "FAILURE",
    "sep-2549-resources-templates-list-caching-hints": "FAILURE",
    "sep-2549-resources-read-caching-hints": "SKIPPED",
  },
};

const listing = execFileSync(SUITE, ["list", "--server"], { encoding: "utf8" });

/** @param {string} scenario */
function revisionsOf(scenario) {
  const revisions = listing.match(new RegExp(`- ${scenario} \\[(.+)\\]`))?.[1];
  assert.ok(revisions, `The suite has no scenario ${scenario}.`);
  return revisions.split(",");
}

/**
 * @param {string} url
 * @param {string} scenario
 * @param {string} revision
 * @returns {Promise<{ id: string, status: string, errorMessage?: string }[]>}
 */
async function runChecks(url, scenario, revision) {
  const folder = mkdtempSync(join(tmpdir(), "conformance-"));
  try {
    const options = ["--url", url, "--scenario", scenario, "--spec-version", revision, "--output-dir", folder];
    // The exit code cannot tell the checks that are left out from others, so the report decides.
    const run = promisify(execFile)(SUITE, ["server", ...options], { timeout: 120_000 });
    const { stdout, stderr } = await run.catch((failure) => failure);
    const [report] = readdirSync(folder);
    assert.ok(report, `The suite wrote no report. It printed:\n${stdout}${stderr}`);
    return JSON.parse(readFileSync(join(folder, report, "checks.json"), "utf8"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

for (const layer of ["built-in", "rmcp"]) {
  describe(`the ${layer} layer`, () => {
    /** @type {import("../support/servers.mjs").Server} */
    let server;
    before(async () => {
      server = await startServer("conformance-server", { env: { MCP_LAYER: layer } });
    });
    after(() => server.stop());

    for (const scenario of SCENARIOS) {
      for (const revision of revisionsOf(scenario)) {
        test(`${scenario} at ${revision}`, async (t) => {
          const report = await runChecks(`${server.url}/mcp`, scenario, revision);
          const checks = report.filter(({ status }) => status !== "INFO");
          const others = checks.filter(({ status }) => status !== "SUCCESS");
          assert.deepEqual(
            Object.fromEntries(others.map(({ id, status }) => [id, status])),
            LEFT_OUT[scenario] ?? {},
            others.map(({ id, status, errorMessage }) => `${id}: ${status} ${errorMessage ?? ""}`).join("\n") || undefined,
          );
          assert.ok(checks.length > others.length, "No check ran.");
          t.diagnostic(`${checks.length - others.length} of ${checks.length} checks succeed`);
        });
      }
    }
  });
}
