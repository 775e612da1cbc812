// Confirmations, resources and tasks in the program: before the real Gitea, over stdio, and across replicas.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { connectUser, overHttp, request } from "../support/asking.mjs";
import { ERAS, call, refusal } from "../support/clients.mjs";
import { startGitea } from "../support/gitea.mjs";
import { until } from "../support/hubs.mjs";
import { startNginx } from "../support/nginx.mjs";
import { program, run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

const gitea = await startGitea();
after(() => gitea.stop());
const env = { GITEA_TOKEN: gitea.token };

const GITEA = `
openapi = "${gitea.url}/swagger.v1.json"
confirm_destructive = true
[upstream]
bearer_env = "GITEA_TOKEN"
[select]
operations = ["createCurrentUserRepo", "repoGet", "repoDelete", "repoGetRawFile"]
[tools.repoGetRawFile]
resource = true
tool = false
`;

for (const { mode, revision } of ERAS) {
  for (const transport of ["HTTP", "stdio"]) {
    test(`Gitea's files are resources, and a deletion waits for a yes, over ${transport} at ${revision}`, async (t) => {
      const args = ["--config", scratchFile(t, "gitea.toml", GITEA)];
      const { client, user } = await connectUser(
        t,
        transport === "HTTP"
          ? overHttp((await serve(t, args, { env })).mcp)
          : new StdioClientTransport({ command: program(), args: ["serve", "--stdio", ...args], env, stderr: "ignore" }),
        mode,
      );
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      const repository = { owner: "alice", repo: `${mode}-${transport}` };
      await call(client, "createCurrentUserRepo", { name: repository.repo, auto_init: true, readme: "Default", private: true });

      const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
      assert.equal(uriTemplate, "api:///api/v1/repos/{owner}/{repo}/raw/{filepath}{?ref}");
      const uri = `api:///api/v1/repos/alice/${repository.repo}/raw/README.md?ref=main`;
      const [file] = (await client.readResource({ uri })).contents;
      assert.ok("text" in file && file.text.startsWith(`# ${repository.repo}`), JSON.stringify(file));

      user.action = "cancel";
      assert.match(await refusal(client, "repoDelete", repository), /cancelled/);
      assert.equal((await call(client, "repoGet", repository)).name, repository.repo);
      user.action = "accept";
      assert.ok(!(await client.callTool({ name: "repoDelete", arguments: repository })).isError);
      assert.equal(user.shown.length, 2);
      await assert.rejects(client.readResource({ uri }), /Resource not found/);
    });
  }
}

const JOBS = JSON.stringify({
  openapi: "3.1.0",
  paths: {
    "/jobs": { post: { operationId: "start", summary: "Starts a job.", "x-mcp": { confirm: true, task: "/jobs/{id}" } } },
    "/jobs/{id}": { get: { "x-mcp": false }, delete: {} },
  },
});

test("two replicas with one key finish each other's confirmations and tasks", async (t) => {
  const api = await startRecorder(t, ({ method }) =>
    method === "POST" ? new Response(null, { status: 202, headers: { location: "/jobs/7" } }) : Response.json({ rows: 3 }),
  );
  const file = scratchFile(t, "jobs.toml", 'state_key_env = "STATE_KEY"');
  const args = ["--config", file, "--openapi", scratchFile(t, "jobs.json", JOBS), "--base-url", api.url, "--marked"];
  const keys = ["any text of thirty-two bytes or more", "any text of thirty-two bytes or more", "another text, which is just as long as that"];
  const [first, second, stranger] = await Promise.all(keys.map(async (STATE_KEY) => (await serve(t, args, { env: { STATE_KEY } })).mcp));

  const { requestState } = await request(first, "tools/call", { name: "start" });
  const accepted = { name: "start", requestState, inputResponses: { confirm: { action: "accept", content: { confirm: true } } } };
  await assert.rejects(request(stranger, "tools/call", accepted), /not with this server's key/);
  assert.deepEqual(api.requests, []);

  const { taskId } = await request(second, "tools/call", accepted);
  await assert.rejects(request(stranger, "tasks/get", { taskId }), /not with this server's key/);
  assert.deepEqual((await request(first, "tasks/get", { taskId })).result.structuredContent, { rows: 3 });
  await request(first, "tasks/cancel", { taskId });
  assert.deepEqual(api.requests.map(({ method, target }) => `${method} ${target}`), ["POST /jobs", "GET /jobs/7"]);
});

test("with no state key, a confirmation outlives a reload", async (t) => {
  const api = await startRecorder(t);
  const server = await serve(t, ["--openapi", scratchFile(t, "jobs.json", JOBS), "--base-url", api.url, "--marked"]);
  const { requestState } = await request(server.mcp, "tools/call", { name: "start" });
  process.kill(Number(server.pid), "SIGHUP");
  await until("the reload's end", () => server.output().includes("reloaded;"));
  assert.deepEqual(api.requests, []);
  await request(server.mcp, "tools/call", { name: "start", requestState, inputResponses: { confirm: { action: "accept", content: { confirm: true } } } });
  assert.equal(api.requests.length, 1);
});

test("behind nginx, a hash of the session's id brings a legacy client's answer to the replica that asked", async (t) => {
  const api = await startRecorder(t);
  const args = ["--openapi", scratchFile(t, "jobs.json", JOBS), "--base-url", api.url, "--marked", "--allow-anonymous"];
  const replicas = await Promise.all([serve(t, args), serve(t, args)]);
  const servers = replicas.map(({ port }) => `server 127.0.0.1:${port};`).join(" ");
  const pool = `upstream replicas { hash $http_mcp_session_id consistent; ${servers} }`;
  const proxy = await startNginx(t, { url: "http://replicas" }, { pool });
  for (let clients = 1; clients <= 6; clients++) {
    const { client } = await connectUser(t, overHttp(`${proxy.url}/mcp`), "legacy");
    assert.deepEqual(await call(client, "start"), { ok: true });
    assert.equal(api.requests.length, clients);
  }
});

test("a question that waits when standard input ends does not keep the program running", async (t) => {
  const api = await startRecorder(t);
  const messages = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: { elicitation: {} } } },
    { id: 2, method: "tools/call", params: { name: "start" } },
  ];
  const input = messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("");
  const args = ["serve", "--stdio", "--openapi", scratchFile(t, "jobs.json", JOBS), "--base-url", api.url, "--marked"];
  const { code, stdout } = await run(args, {}, input);
  assert.equal(code, 0);
  assert.match(stdout, /this client cannot be asked\. Nothing was sent/);
  assert.deepEqual(api.requests, []);
});
