// A mock OAuth authorization server on loopback: metadata, registration, and the code flow with PKCE.
// Whoever asks is signed in as alice, and consents.
import { createHash, createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { freePort } from "./servers.mjs";

export async function startAuthorizationServer() {
  const port = await freePort();
  const issuer = `http://127.0.0.1:${port}`;
  const secret = randomUUID();
  /** @type {Map<string, URLSearchParams>} The authorization requests whose codes are not yet used. */
  const grants = new Map();

  /**
   * Signs an access token.
   * @param {string | null} audience
   * @param {string | null} scope
   */
  function sign(audience, scope) {
    const claims = { iss: issuer, sub: "alice", aud: audience, scope, exp: Math.floor(Date.now() / 1000) + 3600 };
    const parts = [{ alg: "HS256", typ: "JWT" }, claims];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  }

  /** @type {Record<string, (query: URLSearchParams, body: string) => Response>} */
  const routes = {
    "GET /.well-known/oauth-authorization-server": () =>
      Response.json({
        issuer,
        authorization_endpoint: `${issuer}/consent`,
        token_endpoint: `${issuer}/exchange`,
        registration_endpoint: `${issuer}/clients`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
        token_endpoint_auth_methods_supported: ["none"],
      }),
    "POST /clients": (_, body) => Response.json({ ...JSON.parse(body), client_id: randomUUID() }, { status: 201 }),
    "GET /consent": (query) => {
      const code = randomUUID();
      grants.set(code, query);
      return Response.redirect(`${query.get("redirect_uri")}?${new URLSearchParams({ code, iss: issuer })}`);
    },
    "POST /exchange": (_, body) => {
      const form = new URLSearchParams(body);
      const code = form.get("code") ?? "";
      const grant = grants.get(code);
      grants.delete(code);
      const proof = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
      if (grant?.get("code_challenge") !== proof) return Response.json({ error: "invalid_grant" }, { status: 400 });
      const scope = grant.get("scope");
      return Response.json({ token_type: "Bearer", scope, access_token: sign(grant.get("resource"), scope) });
    },
  };

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "/", issuer);
    const route = routes[`${request.method} ${pathname}`];
    const answer = route?.(searchParams, await text(request)) ?? new Response(null, { status: 404 });
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { issuer, secret, sign, stop: () => once(server.close(), "close") };
}
