// Each kind of send, between two hub servers that share a real Redis.
import assert from "node:assert/strict";
import { it } from "node:test";
import { certify } from "../support/certificates.mjs";
import { joinHub, until } from "../support/hubs.mjs";
import { redisServer } from "../support/programs.mjs";
import { freePort, startProcess, startRedis, startTestServer } from "../support/servers.mjs";

it("sends to all, groups, users and connections cross servers, once each", async (t) => {
  const redis = await startRedis();
  t.after(() => redis.stop());
  const env = { REDIS_URL: redis.url };
  const [here, there] = [await startTestServer("hubs", { env }), await startTestServer("hubs", { env })];
  t.after(() => Promise.all([here.stop(), there.stop()]));

  /** @type {(url: string, token?: string) => ReturnType<typeof joinHub>} */
  const join = (url, token) => joinHub(t, `${url}/hubs/contract`, { token, listen: ["Message"] });
  const clients = [await join(here.url), await join(here.url, "alice"), await join(there.url, "alice"), await join(there.url)];
  const [sender, , , remote] = clients.map(({ connection }) => connection);
  await sender.invoke("Join", "team");
  await remote.invoke("Join", "team");

  /** @type {[string, unknown[], number[]][]} */
  const sends = [
    ["SendAll", [], [1, 1, 1, 1]],
    ["SendOthers", [], [0, 1, 1, 1]],
    ["SendGroup", ["team"], [1, 0, 0, 1]],
    ["SendOthersInGroup", ["team"], [0, 0, 0, 1]],
    ["SendUser", ["alice"], [0, 1, 1, 0]],
    ["SendConnection", [remote.connectionId], [0, 0, 0, 1]],
  ];
  for (const [method, audience] of sends) await sender.invoke(method, ...audience, `${method}\né`);

  /** @param {string} text */
  const copies = (text) => clients.map(({ heard }) => heard.filter((message) => message.arguments[1] === text).length);
  // Redis keeps the order, so these arrive last: the first on the other server, the second on this one.
  for (const [from, text] of /** @type {const} */ ([[sender, "there"], [remote, "back"]])) {
    await from.invoke("SendAll", text);
    await until(`"${text}"`, () => copies(text).every(Boolean));
  }
  for (const [method, , expected] of sends) assert.deepEqual(copies(`${method}\né`), expected, method);
});

it("rediss:// reaches a Redis with TLS, and only if its certificate is trusted", async (t) => {
  const authority = certify(t, "authority.test");
  const { certFile, keyFile } = certify(t, "redis.test", authority);
  const port = await freePort();
  const args = [
    ...["--bind", "127.0.0.1", "--port", "0", "--save", "", "--tls-port", String(port), "--tls-auth-clients", "no"],
    ...["--tls-cert-file", certFile, "--tls-key-file", keyFile],
  ];
  const redis = await startProcess(redisServer(), { args, port, ready: /Ready to accept connections/ });
  t.after(() => redis.stop());

  /** @param {string} trusted */
  const start = async (trusted) => {
    const env = { REDIS_URL: `rediss://127.0.0.1:${port}`, SSL_CERT_FILE: trusted };
    const server = await startTestServer("hubs", { env });
    t.after(() => server.stop());
    return joinHub(t, `${server.url}/hubs/contract`, { listen: ["Message"] });
  };
  const [here, there] = [await start(authority.certFile), await start(authority.certFile)];
  await here.connection.invoke("SendOthers", "over TLS");
  await until("the message", () => there.heard.some((message) => message.arguments[1] === "over TLS"));

  await assert.rejects(start(certify(t, "stranger.test").certFile), /cannot use Redis at .*certificate/);
});
