// A real Gitea, driven by the official client through the program, from the document that Gitea serves.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { after, test } from "node:test";
import { certify, tlsFlags } from "../support/certificates.mjs";
import { call, connect, refusal } from "../support/clients.mjs";
import { startGitea } from "../support/gitea.mjs";
import { until } from "../support/hubs.mjs";
import { startNginx } from "../support/nginx.mjs";
import { startProxy } from "../support/proxy.mjs";
import { freePort } from "../support/servers.mjs";
import { run, serve } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const gitea = await startGitea();
after(() => gitea.stop());

/** @param {string} origin */
const place = (origin) => ["--openapi", `${origin}/swagger.v1.json`, "--base-url", `${origin}/api/v1`];

/**
 * Starts the program with alice's token.
 * @param {TestContext} t
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
async function start(t, args, env = {}) {
  const server = await serve(t, [...args, "--bearer-env", "GITEA_TOKEN"], { env: { GITEA_TOKEN: gitea.token, ...env } });
  return { server, client: await connect(t, server.mcp) };
}

/**
 * nginx before Gitea, with a certificate of a private authority. It requires a client certificate of the same authority.
 * @param {TestContext} t
 */
async function startGuard(t) {
  const authority = certify(t, "authority.test");
  const { certFile, keyFile } = certify(t, "gitea.test", authority);
  const tls = `ssl_certificate ${certFile}; ssl_certificate_key ${keyFile}; ssl_protocols TLSv1.2 TLSv1.3;
    ssl_client_certificate ${authority.certFile}; ssl_verify_client on;`;
  return { authority, ...(await startNginx(t, gitea, { tls })) };
}

/**
 * Writes, reads and deletes.
 * @param {import("../support/clients.mjs").Caller} client
 * @param {string} repo
 */
async function useRepository(client, repo) {
  await call(client, "createCurrentUserRepo", { name: repo, private: true });
  assert.equal((await call(client, "repoGet", { owner: "alice", repo })).full_name, `alice/${repo}`);
  assert.ok(!(await client.callTool({ name: "repoDelete", arguments: { owner: "alice", repo } })).isError);
  assert.match(await refusal(client, "repoGet", { owner: "alice", repo }), /404/);
}

test("a repository and its issues are created, paged through, patched and deleted", async (t) => {
  const { client } = await start(t, ["--openapi", `${gitea.url}/swagger.v1.json`]);
  const repo = { owner: "alice", repo: "notes" };
  assert.equal((await call(client, "createCurrentUserRepo", { name: "notes", auto_init: true })).full_name, "alice/notes");
  const titles = ["One", "Två & två", 'Three "quoted"', "Four", "Five"];
  for (const title of titles) await call(client, "issueCreateIssue", { ...repo, title, body: "Text" });

  await t.test("pages", async () => {
    /** @type {{ title: string }[][]} */
    const pages = [];
    for (const page of [1, 2, 3, 4]) pages.push(await call(client, "issueListIssues", { ...repo, page, limit: 2 }));
    assert.deepEqual(pages.map((page) => page.length), [2, 2, 1, 0]);
    assert.deepEqual(pages.flat().map(({ title }) => title).sort(), titles.toSorted());
  });

  await t.test("the result's headers say whether there is another page", async () => {
    /** @type {(name: string, args: object) => Promise<string>} */
    const headers = async (name, args) => {
      const { content } = await client.callTool({ name, arguments: { ...repo, ...args } });
      const last = content.at(-1);
      return last?.type === "text" ? last.text : "";
    };
    const first = await headers("issueListIssues", { limit: 2 });
    assert.match(first, /X-Total-Count: 5/);
    assert.match(first, /Link: .*page=2>; rel="next"/);
    assert.doesNotMatch(await headers("issueListIssues", { limit: 2, page: 3 }), /rel="next"/);
    // This one is shown because the document declares it.
    assert.match(await headers("repoGetAllCommits", { limit: 2 }), /X-HasMore: false/);
  });

  await t.test("an attachment keeps every byte", async () => {
    const bytes = Buffer.from(Array.from({ length: 1024 }, (_, index) => index % 256));
    const attachment = { filename: "données.zip", base64: bytes.toString("base64") };
    const { id } = await call(client, "issueCreateIssueAttachment", { ...repo, index: 1, attachment });
    const stored = await call(client, "issueGetIssueAttachment", { ...repo, index: 1, attachment_id: id });
    assert.deepEqual([stored.name, stored.size], ["données.zip", bytes.length]);
    // The document has no operation that gives an attachment's bytes.
    assert.deepEqual(Buffer.from(await (await fetch(stored.browser_download_url)).arrayBuffer()), bytes);
  });

  await t.test("a patch changes only what it names", async () => {
    await call(client, "issueEditIssue", { ...repo, index: 2, state: "closed" });
    const { state, title, body } = await call(client, "issueGetIssue", { ...repo, index: 2 });
    assert.deepEqual([state, title, body], ["closed", titles[1], "Text"]);
  });

  await t.test("what is deleted is gone", async () => {
    for (const [remove, read, args] of /** @type {const} */ ([
      ["issueDelete", "issueGetIssue", { ...repo, index: 2 }],
      ["repoDelete", "repoGet", repo],
    ])) {
      assert.ok(!(await client.callTool({ name: remove, arguments: args })).isError);
      assert.match(await refusal(client, read, args), /404/);
    }
  });
});

test("through TLS with a private authority and a client certificate", async (t) => {
  const { authority, url } = await startGuard(t);
  const identity = certify(t, "throughline.test", authority);
  await useRepository((await start(t, [...place(url), ...tlsFlags(t, authority, identity)])).client, "over-tls");

  assert.match((await run(["tools", ...place(url), ...tlsFlags(t, undefined, identity)])).stderr, /UnknownIssuer/);
  assert.match((await run(["tools", ...place(url), ...tlsFlags(t, authority)])).stderr, /answered 400/);
});

test("through a proxy, in plain HTTP", async (t) => {
  const proxy = await startProxy(t);
  const origin = `http://gitea.test:${gitea.port}`;
  await useRepository((await start(t, place(origin), { HTTP_PROXY: proxy.url })).client, "by-proxy");
  assert.deepEqual(proxy.requests.slice(0, 2), [`GET ${origin}/swagger.v1.json`, `POST ${origin}/api/v1/user/repos`]);
});

test("through a proxy's tunnel, with a client certificate", async (t) => {
  const [proxy, { authority, port }] = await Promise.all([startProxy(t), startGuard(t)]);
  const args = [...place(`https://gitea.test:${port}`), ...tlsFlags(t, authority, certify(t, "throughline.test", authority))];
  await useRepository((await start(t, args, { HTTPS_PROXY: proxy.url })).client, "by-tunnel");
  assert.deepEqual(new Set(proxy.requests), new Set([`CONNECT gitea.test:${port}`]));
});

/**
 * A relay that stands in for a real network, where a request can cross a hang-up that is still on its way. On
 * loopback that almost never happens. Here the client learns of each hang-up only after its next request.
 * @param {TestContext} t
 * @param {number} serverPort
 */
async function startSlowLink(t, serverPort) {
  const link = { url: "", crossings: 0 };
  const relay = createServer((near) => {
    const far = createConnection(serverPort, "127.0.0.1");
    far.on("data", (bytes) => near.write(bytes)).on("error", () => near.destroy());
    near.on("close", () => far.destroy()).on("error", () => far.destroy());
    near.on("data", (bytes) => {
      // A hang-up that arrives while this request is unanswered is passed on at once.
      const hangUp = () => {
        link.crossings++;
        near.destroy();
      };
      if (!far.writable) return hangUp();
      far.once("end", hangUp).once("data", () => far.off("end", hangUp));
      far.write(bytes);
    });
  });
  const port = await freePort();
  await once(relay.listen(port, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  link.url = `http://127.0.0.1:${port}`;
  return link;
}

test("no GET is lost while nginx reloads", async (t) => {
  const nginx = await startNginx(t, gitea, { canReload: true });
  const link = await startSlowLink(t, nginx.port);
  const { client } = await start(t, [...place(link.url), "--operation", "getVersion"]);
  const { version } = await call(client, "getVersion");

  const reload = async () => {
    const endedWorkers = () => nginx.output().split("exited with code").length;
    const before = endedWorkers();
    process.kill(Number(nginx.pid), "SIGHUP");
    await until("the old worker to end", () => endedWorkers() > before);
  };
  const callInTurn = async () => {
    for (let count = 0; count < 10; count++) assert.deepEqual(await call(client, "getVersion"), { version });
  };
  const callTogether = () => Promise.all(Array.from({ length: 4 }, callInTurn));

  for (let round = 0; round < 3; round++) await Promise.all([callTogether(), reload()]);
  await callTogether();
  const earlier = link.crossings;
  await reload();
  await callTogether();
  assert.ok(link.crossings > earlier, "some calls met connections that nginx had closed");
});
