// The official client is given only the MCP address, and must find the rest.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { startAuthorizationServer } from "../support/authorization-server.mjs";
import { ERAS, connect } from "../support/clients.mjs";
import { startTestServer } from "../support/servers.mjs";

const authority = await startAuthorizationServer();
after(() => authority.stop());

/** A client's OAuth storage, and the browser of its user. */
function newUser() {
  /** @type {Record<string, any>} */
  const saved = {};
  // Nothing listens here: the test reads the redirect and does not follow it.
  const redirectUrl = `${authority.issuer}/callback`;
  /** @type {import("@modelcontextprotocol/client").OAuthClientProvider} */
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (state) => void (saved.discovery = state),
    redirectToAuthorization: (page) => void (saved.page = page),
  };

  /**
   * Consents on the page that the client opened, and returns what it asked for.
   * @param {StreamableHTTPClientTransport} transport
   * @returns {Promise<URLSearchParams>}
   */
  async function consent(transport) {
    assert.equal(saved.page?.href.split("?")[0], `${authority.issuer}/consent`);
    const answer = await fetch(saved.page, { redirect: "manual" });
    await transport.finishAuth(new URL(answer.headers.get("location") ?? "").searchParams);
    return saved.page.searchParams;
  }
  return { authProvider, consent };
}

for (const layer of ["built-in", "rmcp"]) {
  describe(`the ${layer} layer`, () => {
    /** @type {import("../support/servers.mjs").Server} */
    let server;
    let url = "";
    before(async () => {
      const env = { MCP_LAYER: layer, ISSUER: authority.issuer, JWT_SECRET: authority.secret };
      server = await startTestServer("oauth", { env });
      url = `${server.url}/api/mcp`;
    });
    after(() => server.stop());

    for (const { mode, revision } of ERAS) {
      test(`the client finds the authorization server, signs in and widens its scope, at ${revision}`, async (t) => {
        const { authProvider, consent } = newUser();
        const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
        const client = new Client({ name: "throughline-e2e", version: "1.0.0" }, { versionNegotiation: { mode } });
        t.after(() => client.close());

        const refused = newTransport();
        await assert.rejects(client.connect(refused), UnauthorizedError);
        const asked = await consent(refused);
        assert.equal(asked.get("resource"), url);
        assert.equal(asked.get("scope"), "read");

        const transport = newTransport();
        await client.connect(transport);
        assert.equal(client.getNegotiatedProtocolVersion(), revision);
        assert.deepEqual((await client.callTool({ name: "who_am_i" })).content, [{ type: "text", text: "alice" }]);

        await assert.rejects(client.callTool({ name: "publish" }), UnauthorizedError);
        assert.equal((await consent(transport)).get("scope"), "read write");
        assert.deepEqual((await client.callTool({ name: "publish" })).content, [{ type: "text", text: "Published." }]);
      });
    }

    test("a token is accepted for this resource only", async (t) => {
      await connect(t, url, { token: authority.sign(url, "read") });
      await assert.rejects(connect(t, url, { token: authority.sign(`${server.url}/other`, "read") }), { status: 401 });
    });
  });
}
