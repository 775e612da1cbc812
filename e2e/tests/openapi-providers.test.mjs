// The examples of docs/providers.md. Each issuer's host is replaced by a server on loopback, which keeps its path.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SignJWT, exportJWK, generateKeyPair } from "jose";
import { until } from "../support/hubs.mjs";
import { ROOT } from "../support/programs.mjs";
import { run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

const PAGE = readFileSync(join(ROOT, "docs", "providers.md"), "utf8");
const RESOURCE = "https://mcp.example.com/mcp";
const { publicKey, privateKey } = await generateKeyPair("RS256");
const KEY = { ...(await exportJWK(publicKey)), kid: "current", use: "sig" };

/**
 * For each provider: the scope that is advertised, the keys in its form, and changes to the example's claims with the status they get.
 * @type {Record<string, { scope: string, keys: object[], cases: [object, number][] }>}
 */
const PROVIDERS = {
  "Microsoft Entra ID": {
    scope: `${RESOURCE}/shop.read`,
    keys: [{ ...KEY, x5t: "current", issuer: "https://login.microsoftonline.com/{tenantid}/v2.0" }],
    cases: [
      [{ scp: "shop.write" }, 403],
      [{ scp: undefined, roles: ["shop.read"] }, 403],
      [{ aud: "00000003-0000-0000-c000-000000000000" }, 401],
    ],
  },
  "Amazon Cognito": {
    scope: `${RESOURCE}/read`,
    keys: [{ ...KEY, alg: "RS256" }],
    cases: [
      [{ aud: undefined }, 200],
      [{ aud: "https://other.example.com" }, 401],
      [{ client_id: "another" }, 401],
      [{ client_id: undefined }, 401],
      [{ token_use: "id", aud: "1example23456789abcdefghij" }, 401],
      [{ scope: "aws.cognito.signin.user.admin" }, 403],
    ],
  },
  Keycloak: {
    scope: "shop:read",
    keys: [
      { ...KEY, kid: "encryption", use: "enc", alg: "RSA-OAEP" },
      { ...KEY, alg: "RS256" },
    ],
    cases: [
      [{ sub: undefined }, 200],
      [{ aud: "account" }, 401],
      [{ scope: "profile" }, 403],
    ],
  },
  Auth0: {
    scope: "shop:read",
    keys: [{ ...KEY, alg: "RS256" }],
    cases: [
      [{ aud: RESOURCE, sub: "ExampleClient@clients", gty: "client-credentials" }, 200],
      [{ aud: "https://example.eu.auth0.com/userinfo" }, 401],
      [{ scope: "openid" }, 403],
    ],
  },
  Okta: {
    scope: "shop:read",
    keys: [{ ...KEY, alg: "RS256" }],
    cases: [
      [{ uid: undefined, sub: "0oaexample0123456789" }, 200],
      [{ cid: "0oaanother" }, 401],
      [{ aud: undefined }, 401],
      [{ scp: ["openid"] }, 403],
    ],
  },
};

/**
 * Serves with a provider's example, to which `more` is added.
 * @param {import("node:test").TestContext} t
 * @param {string} name
 */
async function start(t, name, more = "") {
  const section = PAGE.split(`## ${name}\n`)[1];
  const [toml, json] = ["toml", "json"].map((language) => section.split("```" + language)[1].split("```")[0]);
  const real = new URL(JSON.parse(json).iss);
  const issuer = await startRecorder(t, ({ target, headers: { host } }) => {
    if (target === "/keys") return Response.json({ keys: PROVIDERS[name].keys });
    if (target !== `${real.pathname.replace(/\/$/, "")}/.well-known/openid-configuration`) return new Response(null, { status: 404 });
    return Response.json({ issuer: `http://${host}${real.pathname}`, jwks_uri: `http://${host}/keys` });
  });
  const settings = toml.replace(/^issuer = "https:\/\/[^/"]+/m, `issuer = "${issuer.url}`);
  assert.ok(toml.includes(`issuer = "${real}"`) && settings.includes(issuer.url));
  const document = scratchFile(t, "api.yaml", "openapi: 3.1.0\npaths: {/me: {get: {operationId: me}}}");
  const flags = ["--config", scratchFile(t, "gate.toml", settings + more), "--openapi", document, "--base-url", issuer.url];
  const server = await serve(t, flags);

  const post = async (changes = {}, message = /** @type {object} */ ({ method: "tools/list" })) => {
    const token = await new SignJWT({ ...JSON.parse(json), iss: issuer.url + real.pathname, ...changes })
      .setProtectedHeader({ alg: "RS256", kid: KEY.kid })
      .setExpirationTime("10m")
      .sign(privateKey);
    const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
    return fetch(server.mcp, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }) });
  };
  return { server, flags, post };
}

for (const [name, { scope, cases }] of Object.entries(PROVIDERS)) {
  test(`the example for ${name} admits its token, and no wrong one`, async (t) => {
    const { server, flags, post } = await start(t, name);
    assert.equal((await run(["check", "--strict", ...flags])).code, 0);
    const metadata = await (await fetch(`${server.url}/.well-known/oauth-protected-resource/mcp`)).json();
    assert.deepEqual([metadata.resource, metadata.scopes_supported], [RESOURCE, [scope]]);
    assert.equal((await post()).status, 200);
    for (const [changes, status] of cases) {
      const response = await post(changes);
      assert.equal(response.status, status, JSON.stringify(changes));
      if (status === 403) assert.ok(response.headers.get("www-authenticate")?.includes(`scope="${scope}"`));
    }
  });
}

test("a person with too many groups for a token of Entra ID is told so, and so is the operator", async (t) => {
  const { server, post } = await start(t, "Microsoft Entra ID", '\n[[rules]]\nclaims = { groups = "staff" }');
  const answer = await post({ _claim_names: { groups: "src1" } }, { method: "tools/call", params: { name: "me" } });
  assert.match(await answer.text(), /more than 200 groups/);
  await until("the line in the log", () => server.output().includes("`_claim_names`"));
});

test("an application of Entra ID gets in by its role, once roles count as scopes", async (t) => {
  const { post } = await start(t, "Microsoft Entra ID", 'scope_claims = ["scp", "roles"]');
  assert.equal((await post({ scp: undefined, roles: ["shop.read"] })).status, 200);
  assert.equal((await post({ scp: undefined })).status, 403);
});
