// Public OpenAPI documents from many generators. They name real servers, so every call goes to a recorder instead.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ajv2020 } from "ajv/dist/2020.js";
import { parse } from "yaml";
import { QUERY_TOOLS, connect } from "../support/clients.mjs";
import { corpus } from "../support/corpus.mjs";
import { assertDelivered, operationsOf, sample } from "../support/openapi-oracle.mjs";
import { assertPortableTool } from "../support/portable.mjs";
import { PYTHON, ROOT } from "../support/programs.mjs";
import { program, run, serve, startRecorder } from "../support/throughline.mjs";

for (const { name: file, path } of corpus()) {
  test(file, async (t) => {
    const text = readFileSync(path, "utf8").trim();
    const document = file.endsWith(".json") ? JSON.parse(text) : parse(text);
    const operations = new Map(operationsOf(document).map((one) => [`${one.method} /edge${one.path}`, one]));
    const api = await startRecorder(t);
    const args = ["--openapi", path, "--base-url", `${api.url}/edge`];

    /** @type {{ name: string, inputSchema: any }[]} */
    const tools = JSON.parse((await run(["tools", "--json", ...args])).stdout).tools;
    const rows = (await run(["tools", ...args])).stdout.matchAll(/^(\S+) +([A-Z]+ \/\S*)/gm);
    const routes = new Map([...rows].map(([, name, route]) => [name, route]));
    const covered = new Set(tools.map(({ name }) => routes.get(name))).size;
    t.diagnostic(`${covered} of ${operations.size} operations are tools`);
    assert.ok(covered >= 0.98 * operations.size);

    await t.test("every input schema is valid and portable", () => {
      const ajv = new Ajv2020({ strictTypes: false, validateFormats: false });
      for (const tool of tools) {
        assertPortableTool(tool);
        assert.doesNotThrow(() => ajv.compile(tool.inputSchema), tool.name);
      }
    });

    await t.test("every tool sends the request that the document describes", async (t) => {
      const client = await connect(t, (await serve(t, [...args, "--compact=false"])).mcp);
      assert.deepEqual((await client.listTools()).tools.filter(({ name }) => !QUERY_TOOLS.includes(name)), tools);
      const failures = [];
      for (const { name, inputSchema } of tools) {
        const values = sample(inputSchema);
        const result = await client.callTool({ name, arguments: values });
        const [operation, sent] = [operations.get(routes.get(name) ?? ""), api.requests.splice(0)];
        try {
          assert.ok(operation && !result.isError && sent.length === 1, JSON.stringify(result));
          await assertDelivered(document, operation, values, sent[0], "/edge");
        } catch (error) {
          failures.push(`${name}: ${error}`);
        }
      }
      assert.equal(failures.length, 0, failures.join("\n"));
    });

    await t.test("reading it takes less than 200 MiB", () => {
      const script = join(ROOT, "bench", "documents", "measure.py");
      const { mebibytes } = JSON.parse(execFileSync(PYTHON, [script, "--runs=1", program(), path], { encoding: "utf8" }));
      assert.ok(mebibytes < 200, `${mebibytes} MiB`);
    });
  });
}
