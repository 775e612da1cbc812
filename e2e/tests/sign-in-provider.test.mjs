// The program's `[sign_in]` with `oidc-provider`, the official clients, Chromium and Redis.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { UnauthorizedError } from "@modelcontextprotocol/client";
import { logInAtProvider, setUp, signInAs } from "../support/bridge.mjs";
import { call, toolNames } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { freePort, startRedis } from "../support/servers.mjs";
import { allow, callWithPython, launchBrowser, newPage, signInTypeScript } from "../support/sign-in.mjs";
import { run, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const browser = await launchBrowser();
after(() => browser.close());

/** @type {(t: TestContext, name: string) => import("../support/sign-in.mjs").Person} */
const person = (t, name) => async (address) => signInAs(await newPage(t, browser), address, name);

/**
 * Makes the client's next call fail with 401, so that it must refresh.
 * @param {Record<string, any>} saved
 */
const forgetAccessToken = (saved) => void (saved.tokens.access_token = "forgotten");

test("both official clients sign in, and only the API that is named gets each user's token", async (t) => {
  const { port, url, api, apiKeys, env, write } = await setUp(t);
  await serve(t, write('send_token = ["own"]', { top: `[apis.own]\n${apiKeys}\n[apis.other]\n${apiKeys}` }), { port, env });
  const { client, saved } = await signInTypeScript(t, url, person(t, "alice"));
  assert.deepEqual(await call(client, "own_me"), { sub: "alice", echo: "Bearer (redacted)" });
  assert.deepEqual(await call(client, "other_me"), { sub: null });
  assert.equal((await callWithPython(url, "own_me", person(t, "bob"))).sub, "bob");

  assert.ok(!JSON.stringify(api.requests).includes(saved.tokens.access_token));
  const headers = { authorization: String(api.requests[0].headers.authorization) };
  assert.equal((await fetch(url, { method: "POST", headers })).status, 401);
  assert.equal((await fetch(url, { method: "POST" })).status, 401);
});

test("a provider with no discovery is given by its addresses", async (t) => {
  const { port, url, provider, env, write } = await setUp(t);
  const place = `authorize_url = "${provider.issuer}/auth"\ntoken_url = "${provider.tokenUrl}"`;
  await serve(t, write('scopes = ["openid"]\nsend_token = true', { place }), { port, env });
  const { client } = await signInTypeScript(t, url, person(t, "bob"));
  assert.equal((await call(client, "me")).sub, "bob");
});

test("the server's own credentials need a rule, which sees the person's claims, as the audit trail sees the subject", async (t) => {
  const { port, url, provider, api, apiKeys, folder, env, write } = await setUp(t, { tokenSeconds: 6 });
  const own = '[audit]\nfile = "audit.jsonl"\n[upstream.header_env]\nx-api-key = "API_KEY"\n';
  const staff = '[[rules]]\nclaims = { roles = "staff" }\n';
  for (const rules of ["", '[[rules]]\nscopes = ["openid"]', `${staff}operations = ["me"]`]) {
    const { code, stderr } = await run(["serve", ...write(own + rules)], env);
    assert.equal(code, 1);
    assert.match(stderr, /anyone with an account could call (the API|`report`).*`claims`/);
  }
  // An API whose document is late has no tools yet, and needs its rule all the same.
  const late = `[apis.a]\n${apiKeys}\n[apis.late]\nopenapi = "http://127.0.0.1:${await freePort()}/api.json"\nupstream.bearer_env = "API_KEY"`;
  const refused = await run(["serve", ...write(`${staff}apis = ["a"]`, { top: late })], env);
  assert.match(refused.stderr, /late.*anyone with an account/);
  assert.equal(refused.code, 1);

  const server = await serve(t, write(own + staff), { port, env });
  const [alice, bob] = [await signInTypeScript(t, url, person(t, "alice")), await signInTypeScript(t, url, person(t, "bob"))];
  assert.deepEqual(await toolNames(bob.client), []);
  await assert.rejects(call(bob.client, "me"));
  assert.deepEqual(await call(alice.client, "me"), { sub: null });
  assert.deepEqual(api.requests.map(({ headers }) => headers["x-api-key"]), [env.API_KEY]);
  const subjects = () => readFileSync(join(folder, "audit.jsonl"), "utf8").match(/(?<="subject":")\w+/g)?.join();
  await until("both calls in the audit file", () => subjects() === "bob,alice");

  await t.test("a reload keeps everyone signed in, and cannot drop the rule or the bridge", async () => {
    /** @type {(change: () => unknown, logged: RegExp) => Promise<void>} */
    const reload = async (change, logged) => {
      change();
      process.kill(Number(server.pid), "SIGHUP");
      await until(String(logged), () => logged.test(server.output()));
    };
    await reload(() => write(own), /anyone with an account/);
    await reload(() => write(`${own}${staff}operations = ["me"]`), /could call `report`/);
    await reload(() => write(`scopes = ["more"]\n${own}${staff}`), /sign_in.*restart|restart.*sign_in/);
    assert.deepEqual(await toolNames(bob.client), []);
    await reload(() => write(`${own}${staff}[select]\noperations = ["me"]`), /serving 1 tool\b/);
    assert.deepEqual(await call(alice.client, "me"), { sub: null });
    await assert.rejects(call(alice.client, "report"));
    assert.match(String((await fetch(url, { method: "POST" })).headers.get("www-authenticate")), /resource_metadata/);
  });

  await t.test("a renewal brings new claims, and ends the sign-in of a disabled account", async () => {
    provider.accounts.bob.roles = ["staff"];
    delete provider.accounts.alice;
    await sleep(3000);
    await call(bob.client, "me");
    await assert.rejects(call(alice.client, "me"), UnauthorizedError);
  });
});

test("a token is refreshed across a restart, and a provider that is down signs nobody out", async (t) => {
  const { port, url, provider, folder, env, write } = await setUp(t, { tokenSeconds: 4 });
  const args = write("send_token = true");
  const first = await serve(t, args, { port, env });
  const { client, saved } = await signInTypeScript(t, url, person(t, "alice"));
  assert.ok(existsSync(join(folder, "throughline-sign-in", "grants.redb")));
  assert.equal((await run(["check", ...args], env)).code, 0);

  await first.stop("SIGKILL");
  await provider.stop();
  await Promise.all([serve(t, args, { port, env }), sleep(4000)]);
  const before = saved.tokens.refresh_token;
  forgetAccessToken(saved);
  await assert.rejects(call(client, "me"), /provider is not answering.*Nobody has been signed out/);
  assert.notEqual(saved.tokens.refresh_token, before);

  await provider.resume();
  await sleep(2000);
  assert.equal((await call(client, "me")).sub, "alice");
  assert.equal(saved.pagesOpened, 1);
});

test("two replicas on Redis share sign-ins, refreshes, one renewal at the provider, and revocation", async (t) => {
  const { port, url, provider, apiKeys, folder, env, write } = await setUp(t, { tokenSeconds: 12 });
  const redis = await startRedis();
  t.after(() => redis.stop());
  const args = write('send_token = true\nredis_url_env = "REDIS_URL"', { top: `state_key_env = "STATE_KEY"\n${apiKeys}` });
  const shared = { ...env, REDIS_URL: redis.url };
  const replicas = await Promise.all([serve(t, args, { port, env: shared }), serve(t, args, { env: shared })]);
  const stranger = await run(["serve", ...args], { ...shared, STATE_KEY: "x".repeat(32) });
  assert.match(stranger.stderr, /sealed with another key/);
  assert.ok(!existsSync(join(folder, "throughline-sign-in")));

  // The browser always reaches the first replica, and the client's requests take turns.
  let turn = 0;
  /** @type {(address: string | URL, init?: RequestInit) => Promise<Response>} */
  const balanced = (address, init) => fetch(String(address).replace(replicas[0].url, replicas[turn++ % 2].url), init);
  const { client, saved } = await signInTypeScript(t, url, person(t, "alice"), { fetch: balanced });
  for (const start of [0, 1]) {
    turn = start;
    forgetAccessToken(saved);
    assert.equal((await call(client, "me")).sub, "alice");
  }

  // This provider ends a sign-in whose refresh token is used twice.
  const renewals = provider.issued.length;
  await sleep(6000);
  const answers = await Promise.all(Array.from({ length: 10 }, () => call(client, "me")));
  assert.deepEqual(new Set(answers.map(({ sub }) => sub)), new Set(["alice"]));
  assert.equal(provider.issued.length, renewals + 1);
  assert.equal(saved.pagesOpened, 1);

  /** @type {(token: string) => Promise<number[]>} */
  const statuses = (token) => {
    const request = { method: "DELETE", headers: { authorization: `Bearer ${token}` } };
    return Promise.all(replicas.map(async ({ mcp }) => (await fetch(mcp, request)).status));
  };
  const { access_token: token } = saved.tokens;
  assert.deepEqual(await statuses(token), [204, 204]);
  await fetch(`${replicas[1].url}/oauth/revoke`, { method: "POST", body: new URLSearchParams({ token, client_id: saved.client.client_id }) });
  assert.deepEqual(await statuses(token), [401, 401]);

  await t.test("while Redis is down, calls are refused without a challenge, and it is used again when it is back", async () => {
    await redis.stop();
    assert.deepEqual(await statuses(token), [503, 503]);
    const again = await startRedis(redis.port);
    t.after(() => again.stop());
    assert.deepEqual(await statuses(token), [401, 401]);
  });
});

test("replicas on Redis under strain", async (t) => {
  const { port, url, provider, apiKeys, env, write } = await setUp(t, { tokenSeconds: 6 });
  const redis = await startRedis();
  t.after(() => redis.stop());
  /** @param {string} line One inline command, whose answer is given as Redis writes it. */
  const tell = (line) => {
    const socket = connect(redis.port, "127.0.0.1");
    socket.write(`${line}\r\nQUIT\r\n`);
    return text(socket);
  };

  // This stands before the provider's token endpoint, to see its tokens and to act in the middle of a renewal.
  /** @type {string[]} */
  const providerTokens = [];
  let duringRenewal = async () => {};
  const relay = await startRecorder(t, async ({ method, headers, body }) => {
    if (method !== "POST") return new Response(null, { status: 405 });
    const init = { method: "POST", headers: { authorization: String(headers.authorization) }, body: new URLSearchParams(String(body)) };
    const answer = await fetch(provider.tokenUrl, init);
    /** @type {any} */
    const tokens = await answer.json();
    if (answer.ok) providerTokens.push(tokens.access_token, tokens.refresh_token);
    await duringRenewal();
    return Response.json(tokens, { status: answer.status });
  });
  const args = write('scopes = ["openid"]\nsend_token = true\nredis_url_env = "REDIS_URL"', {
    top: `state_key_env = "STATE_KEY"\n${apiKeys}`,
    place: `authorize_url = "${provider.issuer}/auth"\ntoken_url = "${relay.url}/token"`,
  });
  const shared = { ...env, REDIS_URL: redis.url };
  const replicas = await Promise.all([serve(t, args, { port, env: shared }), serve(t, args, { env: shared })]);
  const { client, saved } = await signInTypeScript(t, url, person(t, "alice"));
  const { client_id } = saved.client;

  /** @type {(form: Record<string, string>) => Promise<any[]>} Sends one form eight times at once, to both replicas. */
  const race = (form) =>
    Promise.all(
      Array.from({ length: 8 }, async (_, turn) => {
        const body = new URLSearchParams({ client_id, ...form });
        return (await fetch(`${replicas[turn % 2].url}/oauth/token`, { method: "POST", body })).json();
      }),
    );
  const code_verifier = "v".repeat(43);
  /** Takes bob through the pages, and gives the one that follows the provider's. */
  const authorize = async () => {
    const address = new URL(saved.page);
    address.searchParams.set("code_challenge", createHash("sha256").update(code_verifier).digest("base64url"));
    const page = await newPage(t, browser);
    await page.goto(address.href);
    await allow(page);
    await logInAtProvider(page, "bob");
    return page;
  };

  await t.test("parallel refreshes all succeed", async () => {
    const answers = await race({ grant_type: "refresh_token", refresh_token: saved.tokens.refresh_token });
    assert.deepEqual(answers.filter(({ access_token }) => !access_token), []);
    Object.assign(saved.tokens, answers[7]);
    assert.equal((await call(client, "me")).sub, "alice");
  });

  await t.test("of racing redemptions one wins and is then ended, and its token soon costs Redis nothing", async () => {
    const page = await authorize();
    await Promise.all([page.waitForURL(/\/back\?/), allow(page)]);
    const code = String(new URL(page.url()).searchParams.get("code"));
    const winners = (await race({ grant_type: "authorization_code", code, code_verifier })).filter(({ error }) => !error);
    assert.equal(winners.length, 1);
    const errors = async (/** @type {Record<string, string>} */ form) =>
      new Set((await race({ grant_type: "refresh_token", ...form })).map(({ error }) => error));
    const ended = { refresh_token: winners[0].refresh_token };
    assert.deepEqual(await errors(ended), new Set(["invalid_grant"]));

    await tell("CONFIG RESETSTAT");
    for (const form of [ended, { refresh_token: saved.tokens.refresh_token, client_id: "https://client.invalid/other" }]) {
      assert.deepEqual(await errors(form), new Set(["invalid_grant"]));
    }
    assert.doesNotMatch(await tell("INFO commandstats"), /cmdstat_get:/);
  });

  await t.test("Redis shows no secret and no name", async () => {
    const names = (await tell("KEYS *")).split("\r\n").filter((line) => line.startsWith("throughline:"));
    const stored = names.join() + (await tell(`MGET ${names.join(" ")}`));
    assert.match(stored, /:grant:/);
    for (const secret of ["alice", "staff", env.STATE_KEY, saved.tokens.access_token, saved.tokens.refresh_token, ...providerTokens]) {
      assert.ok(!stored.includes(secret), secret);
    }
  });

  await t.test("a write that fails in the middle of a renewal does not lose the provider's new token", async () => {
    await sleep(3000);
    duringRenewal = async () => {
      duringRenewal = async () => {};
      await tell("CONFIG SET min-replicas-to-write 1");
      setTimeout(() => tell("CONFIG SET min-replicas-to-write 0"), 1000);
    };
    assert.equal((await call(client, "me")).sub, "alice");
    assert.match(await tell("INFO errorstats"), /NOREPLICAS/);
    await sleep(3000);
    assert.equal((await call(client, "me")).sub, "alice");
    assert.equal(saved.pagesOpened, 1);
  });

  await t.test("a full store refuses new sign-ins and serves the old ones", async () => {
    await tell(`EVAL "for n = 1, 200000 do redis.call('ZADD', KEYS[1], '+inf', n) end" 1 throughline:sign-in:${url}:expiries`);
    assert.match(await (await authorize()).content(), /store of sign-ins cannot be used/);
    forgetAccessToken(saved);
    assert.equal((await call(client, "me")).sub, "alice");
  });
});

test("settings that cannot work stop the start, and `check` finds them too", async (t) => {
  const { provider, apiKeys, env, write } = await setUp(t);
  const several = `[apis.a]\n${apiKeys}\n[apis.b]\n${apiKeys}`;
  /** @type {[string, { top?: string, place?: string }, RegExp][]} */
  const cases = [
    ["send_tokens = true", {}, /unknown field `send_tokens`/],
    ['send_token = "yes"', {}, /true, false or a list/],
    ["send_token = true", { top: several }, /must not reach every API/],
    ['send_token = ["c"]', { top: several }, /no `\[apis.c\]`/],
    ['send_token = true\n[upstream]\nbearer_env = "API_KEY"', {}, /both the user's token and the server's/],
    ["[upstream]\nsame_resource = true", {}, /replace `same_resource` with `send_token`/],
    [`[gate]\nissuer = "${provider.issuer}"`, {}, /takes the place of the gate/],
    ['redis_url_env = "REDIS_URL"', {}, /give `state_key_env`/],
    ["refresh_grace_seconds = 61", {}, /`refresh_grace_seconds` must be 60 or less/],
    ['[sign_in.personal_key]\ncheck = "me"\nsubject = "sub"', {}, /`issuer` is for a provider/],
    ['ca_file = "absent.pem"', {}, /`ca_file`.*absent.pem/],
    ["", { place: `token_url = "${provider.tokenUrl}"` }, /either `issuer`, or both/],
    ["", { place: `issuer = "${provider.issuer}/realm"` }, /publishes no metadata/],
  ];
  for (const [rest, parts, message] of cases) {
    for (const command of ["serve", "check"]) {
      const { code, stderr } = await run([command, ...write(rest, parts)], env);
      assert.match(stderr, message);
      assert.equal(code, 1);
    }
  }
  assert.match((await run(["serve", ...write("")])).stderr, /`client_secret_env`.*ID_SECRET is not set/);
  assert.match((await run(["serve", "--stdio", ...write("")], env)).stderr, /no browser/);
  assert.equal((await run(["tools", ...write("send_token = true")])).code, 0);
});
