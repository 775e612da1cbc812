// A real OpenID provider on loopback: the `oidc-provider` package, with a login page that asks only for a name.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { freePort } from "./servers.mjs";

const DAY = 86_400;
const LOGIN_PAGE = `<!doctype html><title>Provider</title>
<form method="post"><label>Account <input name="account"></label> <button>Sign in</button></form><a href="?cancel">Cancel</a>`;

/**
 * @typedef {object} Options
 * @property {Record<string, Record<string, unknown>>} [accounts] Each account's claims, such as `{ roles: ["admin"] }`, by its subject.
 *   They are in its access tokens, ID tokens and user info. Delete an account to disable it.
 * @property {string[]} [scopes] The scopes that a token for a resource may have.
 * @property {number} [tokenSeconds] How long an access token lasts.
 * @property {string[]} [redirectUris] Those of the one registered client.
 */

/**
 * Starts the provider. A token that is asked for with a `resource` is a JSON Web Token with that audience.
 * @param {Options} [options]
 */
export async function startOidcProvider({ accounts = {}, scopes = [], tokenSeconds = 3600, redirectUris = [] } = {}) {
  const port = await freePort();
  const issuer = `http://127.0.0.1:${port}`;
  // The secret has characters that HTTP Basic authentication must escape.
  const client = { id: "mcp", secret: `${randomBytes(16).toString("hex")} +:%` };
  const ownRedirect = `${issuer}/unused`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const claimNames = [...new Set(Object.values(accounts).flatMap(Object.keys))];

  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: client.id,
        client_secret: client.secret,
        redirect_uris: [ownRedirect, ...redirectUris],
        grant_types: ["authorization_code", "refresh_token", "client_credentials"],
      },
    ],
    jwks: { keys: [{ ...(await exportJWK(privateKey)), alg: "RS256", use: "sig" }] },
    cookies: { keys: [randomBytes(32).toString("hex")] },
    claims: { openid: ["sub", ...claimNames] },
    findAccount: (_, sub) => accounts[sub] && { accountId: sub, claims: () => ({ ...accounts[sub], sub }) },
    extraTokenClaims: (_, token) => ("accountId" in token ? accounts[token.accountId] : undefined),
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    clockTolerance: 0,
    clientBasedCORS: () => false,
    renderError: (context, error) => void (context.body = error),
    ttl: {
      AccessToken: tokenSeconds,
      ClientCredentials: tokenSeconds,
      ...Object.fromEntries(["Grant", "IdToken", "Interaction", "RefreshToken", "Session"].map((name) => [name, DAY])),
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  });

  /** @type {string[]} The grant type of each token that was issued. */
  const issued = [];
  provider.on("grant.success", (context) => issued.push(String(context.oidc.params?.grant_type)));

  /**
   * Shows the login page, and grants whatever the client asked for.
   * @type {import("node:http").RequestListener}
   */
  const interact = async (request, response) => {
    const { params, session, prompt } = await provider.interactionDetails(request, response);
    if (request.url?.endsWith("?cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
    const accountId = new URLSearchParams(await text(request)).get("account") ?? (prompt.name === "login" ? undefined : session?.accountId);
    if (!accountId || !accounts[accountId]) return void response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
    const grant = new provider.Grant({ accountId, clientId: client.id });
    grant.addOIDCScope(String(params.scope));
    if (params.resource) grant.addResourceScope(String(params.resource), String(params.scope));
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  };
  const serveProtocol = provider.callback();
  const server = createServer((request, response) =>
    (request.url?.startsWith("/interaction/") ? interact : serveProtocol)(request, response),
  );

  /** Starts to listen, also after `stop`. The provider then still knows the tokens that it has issued. */
  const resume = async () => void (await once(server.listen(port, "127.0.0.1"), "listening"));
  const stop = async () => {
    if (!server.listening) return;
    server.close().closeAllConnections();
    await once(server, "close");
  };
  await resume();

  /**
   * @param {string} path
   * @param {Record<string, string>} form
   * @returns {Promise<any>}
   */
  async function postAsClient(path, form) {
    const authorization = `Basic ${btoa(`${client.id}:${encodeURIComponent(client.secret)}`)}`;
    const response = await fetch(issuer + path, { method: "POST", headers: { authorization }, body: new URLSearchParams(form) });
    assert.equal(response.status, 200, await response.clone().text());
    return response.json();
  }

  /**
   * Signs an account in with the authorization code grant, and gives its access token for `resource`.
   * @param {string} account
   * @param {{ resource: string, scope?: string }} wanted
   * @returns {Promise<string>}
   */
  async function tokenFor(account, { resource, scope = "" }) {
    const code_verifier = randomBytes(32).toString("base64url");
    const query = new URLSearchParams({
      client_id: client.id,
      response_type: "code",
      redirect_uri: ownRedirect,
      scope: `openid ${scope}`.trim(),
      resource,
      code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    /** @type {Map<string, string>} */
    const cookies = new Map();
    let place = new URL(`${issuer}/auth?${query}`);
    for (let step = 0; step < 3; step++) {
      const login = place.pathname.startsWith("/interaction/") && { method: "POST", body: new URLSearchParams({ account }) };
      const response = await fetch(place, { ...login, redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
      for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
      place = new URL(response.headers.get("location") ?? assert.fail(await response.text()), place);
    }
    const code = place.searchParams.get("code") ?? assert.fail(`The provider gave no code: ${place}`);
    const form = { grant_type: "authorization_code", code, code_verifier, redirect_uri: ownRedirect, resource };
    return (await postAsClient("/token", form)).access_token;
  }

  /**
   * The client's own access token for `resource`, from the client credentials grant.
   * @param {{ resource: string, scope?: string }} wanted
   * @returns {Promise<string>}
   */
  const clientToken = async (wanted) => (await postAsClient("/token", { grant_type: "client_credentials", ...wanted })).access_token;

  /**
   * What the provider knows of an access token that is not a JSON Web Token (RFC 7662).
   * @param {string} token
   * @returns {Promise<{ active: boolean, sub?: string, client_id?: string }>}
   */
  const introspect = (token) => postAsClient("/token/introspection", { token });

  return { issuer, tokenUrl: `${issuer}/token`, client, accounts, issued, tokenFor, clientToken, introspect, stop, resume };
}
