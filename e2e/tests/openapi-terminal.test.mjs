// The commands of docs/terminal.md, against a real Gitea.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startGitea } from "../support/gitea.mjs";
import { ROOT } from "../support/programs.mjs";
import { program, run, scratchFile, startRecorder } from "../support/throughline.mjs";

const gitea = await startGitea();
after(() => gitea.stop());

const PAGE = readFileSync(join(ROOT, "docs", "terminal.md"), "utf8").replaceAll("http://127.0.0.1:3000", gitea.url);

/** @param {string} language */
const block = (language) => PAGE.split("```" + language + "\n")[1].split("```")[0];

/** @param {string} request */
const withoutWhatVaries = (request) => request.replace(/^(idempotency-key|user-agent): .*/gm, "$1");

test("the page's commands check, find, preview and make a call", async (t) => {
  const config = scratchFile(t, "throughline.toml", block("toml"));
  const env = { GITEA_TOKEN: gitea.token };
  const outcomes = [];
  for (const line of block("sh").trim().split("\n")) {
    const words = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word.replace("throughline.toml", config));
    outcomes.push(await run(words.slice(1), env));
  }
  const [checked, found, previewed, called] = outcomes;
  for (const { code, stderr } of outcomes) assert.equal(code, 0, stderr);
  assert.match(checked.stdout, /^ok: \d{3} tools/m);
  assert.match(found.stdout, /^git_createCurrentUserRepo\(.*\) {2}POST \/api\/v1\/user\/repos$/m);
  assert.equal(withoutWhatVaries(previewed.stdout), withoutWhatVaries(block("text")));
  // Had the dry run sent its request, this would have been a conflict, as the next call is.
  assert.equal(JSON.parse(called.stdout).full_name, "alice/notes");
  const again = await run(["call", "--config", config, "git_createCurrentUserRepo", "-"], env, '\ufeff{"name": "notes"}\r\n');
  assert.equal(again.code, 1);
  assert.match(again.stdout, /409/);

  const listed = await run(["call", "--config", config, "git_userCurrentListRepos"], env);
  assert.equal(JSON.parse(listed.stdout).length, 1);
  assert.match(listed.stderr, /x-total-count: 1/i);
  const missing = await run(["call", "--config", config, "git_repoGet", '{"owner": "alice"}'], env);
  assert.equal(missing.code, 1);
  assert.match(missing.stdout, /Missing required argument.*repo/);
});

test("no digit is rounded on the way to the API or back", async (t) => {
  const api = await startRecorder(t, ({ body }) => new Response(body, { headers: { "content-type": "application/json" } }));
  const body = "{content: {application/json: {schema: {type: object, properties: {n: {type: number}}}}}}";
  const document = scratchFile(t, "api.yaml", `openapi: 3.1.0\npaths: {/: {post: {operationId: echo, requestBody: ${body}}}}`);
  const exact = '{"n":12345678901234567890.123456789}';
  const args = ["call", "echo", exact, "--openapi", document, "--base-url", api.url];
  assert.equal((await run(args)).stdout, `${exact}\n`);
  assert.equal(JSON.parse((await run([...args, "--json"])).stdout).content[0].text, exact);
});

test("bash completes a flag", () => {
  const script = `source <("$0" completions bash); COMP_WORDS=(throughline call --dr); COMP_CWORD=2
    _throughline throughline --dr call; echo "\${COMPREPLY[@]}"`;
  assert.equal(execFileSync("bash", ["-c", script, program()], { encoding: "utf8" }), "--dry-run\n");
});
