// A real Django REST Framework application, served from its documentation page and corrected by the manual's overlay.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { call, connect, refusal, toolNames } from "../support/clients.mjs";
import { startDjango } from "../support/django.mjs";
import { ROOT } from "../support/programs.mjs";
import { run, scratchFile, serve } from "../support/throughline.mjs";

const django = await startDjango();
after(() => django.stop());

const { env, credential } = django;
const PAGE = ["--openapi", `${django.url}/api/schema/swagger-ui/#/tickets`];
const OVERLAY = readFileSync(join(ROOT, "docs", "overlays.md"), "utf8").split(/```(?:yaml)?\n/)[1];

test("the document is found from each page, and from the site", async () => {
  for (const path of ["/api/schema/swagger-ui/", "/api/schema/redoc/", "/"]) {
    const { code, stderr } = await run(["tools", "--openapi", django.url + path]);
    assert.deepEqual([code, stderr], [0, `using the document at ${django.url}/api/schema/\n`]);
  }
});

test("with the manual's overlay, a file is uploaded and read back, and an omitted filter works", async (t) => {
  const overlay = ["--overlay", scratchFile(t, "fixes.yaml", OVERLAY)];
  const client = await connect(t, (await serve(t, [...PAGE, ...credential, ...overlay], { env })).mcp);

  const file = { filename: "notes.txt", text: "Grüße\n" };
  const { id } = await call(client, "attachments_create", { caption: "May", file });
  /** @type {any} */
  const stored = await client.callTool({ name: "attachments_content_retrieve", arguments: { id } });
  assert.equal(stored.content[0].text, file.text);

  assert.equal((await call(client, "tickets_list")).count, 260);
  assert.equal((await call(client, "tickets_list", { state: "closed" })).count, 65);
  // The null is sent, and it is Django that refuses it.
  assert.match(await refusal(client, "tickets_partial_update", { id: 1, points: null }), /400[^]*may not be null/);
  const names = await toolNames(client);
  assert.deepEqual([names.includes("projects_destroy"), names.includes("tickets_destroy")], [false, true]);
});

test("a probe tells a good credential from a wrong one, a missing prefix and a wrong base path", async () => {
  /** @type {[string[], Record<string, string>, number, RegExp][]} */
  const cases = [
    [credential, env, 0, /probe: GET \S+ answered 200 OK, so the address and the credential work/],
    [credential.slice(0, 2), { TRACKER_TOKEN: `Token ${env.TRACKER_TOKEN}` }, 0, /the credential work/],
    [credential, { TRACKER_TOKEN: "wrong" }, 1, /401 Unauthorized: the credential is wrong/],
    [credential.slice(0, 2), env, 1, /--bearer-prefix/],
    [[], {}, 1, /the API needs a credential/],
    [[...credential, "--base-url", `${django.url}/v2`], env, 1, /404 Not Found: the base path is likely wrong/],
  ];
  for (const [flags, variables, expected, message] of cases) {
    const { code, stdout, stderr } = await run(["check", "--probe", ...PAGE, ...flags], variables);
    assert.match(stdout + stderr, message);
    assert.equal(code, expected);
  }
});
