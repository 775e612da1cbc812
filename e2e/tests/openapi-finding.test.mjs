// Finding a document from the address of a site or a page, and where the API's credential goes meanwhile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { connect, toolNames } from "../support/clients.mjs";
import { run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @param {string} id */
const documentOf = (id) => JSON.stringify({ openapi: "3.1.0", paths: { "/things": { get: { operationId: id } } } });
const DOCUMENT = documentOf("things");
const TOKEN = ["--bearer-env", "TOKEN"];
const env = { TOKEN: "made-up-token" };

/**
 * A site with these files. Any other path is a 404.
 * @param {import("node:test").TestContext} t
 * @param {Record<string, string | (() => Response)>} files
 */
const site = (t, files) =>
  startRecorder(t, ({ target }) => {
    const file = files[target] ?? files[target.split("?")[0]] ?? (() => new Response("{}", { status: 404 }));
    return typeof file === "string" ? new Response(file) : file();
  });

/** @type {[string, string, string, Record<string, string>][]} */
const PAGES = [
  ["an inline Swagger UI", "/docs", "/a/spec", { "/docs": "<script>SwaggerUIBundle({ url: '/a/spec' })</script>" }],
  ["Redoc", "/r/", "/r/b.yaml", { "/r/": "<redoc spec-url=b.yaml></redoc>" }],
  ["Scalar", "/s", "/c.json", { "/s": '<script data-configuration="{&quot;url&quot;:&quot;\\/c.json&quot;}"></script>' }],
  [
    "a page whose script names its settings, which name several documents",
    "/ui/index.html?urls.primaryName=two",
    "/docs/api-docs/two",
    {
      "/ui/index.html": '<html><script src="./swagger-initializer.js"></script>',
      "/ui/swagger-initializer.js": 'ui({ url: "https://petstore.swagger.io/v2/swagger.json", "configUrl" : "/swagger-config" })',
      "/swagger-config": '{"urls":[{"url":"/docs/api-docs/one","name":"one"},{"url":"/docs/api-docs/two","name":"two"}]}',
      "/docs/api-docs/one": documentOf("other"),
    },
  ],
  ["Fastify's page", "/help/api/", "/help/api/json", { "/help/api/": "<script>ui({ url: resolveUrl('./json') })</script>" }],
  ["a page that only a browser gets", "/dashboard", "/api/openapi.json", {}],
  ["a site whose home is a 404", "/", "/v3/api-docs", {}],
  ["a site below a path", "/shop", "/shop/swagger/v1/swagger.json", { "/shop": '{"status":"up"}', "/openapi.json": documentOf("other") }],
];

for (const [name, start, place, files] of PAGES) {
  test(`the document is found from ${name}`, async (t) => {
    const { url } = await site(t, { ...files, [place]: DOCUMENT });
    const { stdout, stderr } = await run(["tools", "--openapi", url + start]);
    assert.equal(stderr, `using the document at ${url}${place}\n`);
    assert.match(stdout, /^things /m);
  });
}

test("a document is read from inside a script or a static page, and when it is compressed", async (t) => {
  const { url } = await site(t, {
    "/express/": '<html><script src="./swagger-ui-init.js"></script>',
    "/express/swagger-ui-init.js": `var options = {\n  "swaggerDoc": ${DOCUMENT},\n  "customOptions": {} };`,
    "/static": `<html><script>const __redoc_state = {"menu":{},"spec":{"data":${DOCUMENT}}};</script>`,
    "/redocly": `<html><script type="module">const __redoc_definition = ${DOCUMENT};</script>`,
    "/scalar": `<html><script>Scalar.createApiReference("#app", ${JSON.stringify({ content: DOCUMENT })})</script>`,
    "/packed.json": () => new Response(gzipSync(DOCUMENT), { headers: { "content-encoding": "gzip" } }),
    "/file.json.gz": () => new Response(gzipSync(DOCUMENT), { headers: { "content-type": "application/gzip" } }),
    "/bomb.json": () => new Response(gzipSync(Buffer.alloc(80 << 20, " ")), { headers: { "content-encoding": "gzip" } }),
  });
  for (const path of ["/express/", "/static", "/redocly", "/scalar", "/packed.json", "/file.json.gz"]) {
    assert.match((await run(["tools", "--openapi", url + path])).stdout, /^things /m, path);
  }
  assert.match((await run(["tools", "--openapi", `${url}/bomb.json`])).stderr, /larger than 64 MiB/);
});

test("no other document stands in for one that was named", async (t) => {
  const { url, requests } = await site(t, {
    "/openapi.json": DOCUMENT,
    "/broken": '{"openapi": "3.1.0", "paths": ',
    "/docs": "<script>ui({ url: '/private/spec' }); fetch({ url: '/items/1/delete' })</script>",
    "/private/spec": () => new Response(null, { status: 403 }),
  });
  for (const [path, cause] of [["/v2/openapi.json", "404"], ["/broken", "invalid JSON"], ["/docs", "403"]]) {
    const { code, stderr } = await run(["tools", "--openapi", url + path]);
    assert.ok(code === 1 && stderr.includes(cause), stderr);
  }
  assert.deepEqual(requests.map(({ target }) => target), ["/v2/openapi.json", "/broken", "/docs", "/private/spec"]);
});

test("a refresh asks only the address that was found", async (t) => {
  /** @type {Record<string, string>} */
  const files = { "/docs": "<redoc spec-url='/own.json'>", "/own.json": DOCUMENT, "/openapi.json": documentOf("other") };
  const { url, requests } = await site(t, files);
  const server = await serve(t, ["--config", scratchFile(t, "a.toml", `openapi = "${url}/docs"\nrefresh_seconds = 1`)]);
  files["/docs"] = files["/own.json"] = "<html>Back soon";
  requests.length = 0;
  while (requests.length < 2) await sleep(100);
  assert.deepEqual(requests.slice(0, 2).map(({ target }) => target), ["/own.json", "/own.json"]);
  assert.deepEqual(await toolNames(await connect(t, server.mcp)), ["things"]);
});

test("a 401 is answered with the credential, unless the API is elsewhere", async (t) => {
  const { url, requests } = await startRecorder(t, ({ headers, target }) =>
    headers.authorization || target.includes("key=") ? new Response(DOCUMENT) : new Response(null, { status: 401 }),
  );
  const document = ["tools", "--openapi", `${url}/openapi.json`];
  /** @param {string[]} flags */
  const sent = async (...flags) => {
    requests.length = 0;
    const { code, stdout, stderr } = await run([...document, ...flags], env);
    assert.ok(!(stdout + stderr).includes(env.TOKEN));
    return [code, ...requests.map(({ headers, target }) => headers.authorization ?? target.split("?")[1])];
  };
  assert.deepEqual(await sent(...TOKEN), [0, undefined, "Bearer made-up-token"]);
  assert.deepEqual(await sent("--query-env", "key=TOKEN"), [0, undefined, "key=made-up-token"]);
  assert.deepEqual(await sent(...TOKEN, "--base-url", url), [0, "Bearer made-up-token"]);
  assert.deepEqual(await sent(...TOKEN, "--base-url", "https://api.invalid"), [1, undefined]);
  assert.deepEqual(await sent(), [1, undefined]);
});

test("a search stays on its origin, and so does the credential", async (t) => {
  const other = await startRecorder(t, () => new Response(null, { status: 401 }));
  const { url } = await site(t, {
    "/docs": `<script src="${other.url}/swagger-initializer.js"></script><redoc spec-url="${other.url}/openapi.json">`,
    "/openapi.json": () => Response.redirect(`${other.url}/openapi.json`),
    "/portal": () => Response.redirect(`${other.url}/login`),
  });
  for (const flags of [TOKEN, [...TOKEN, "--base-url", url]]) {
    other.requests.length = 0;
    const { stderr } = await run(["tools", "--openapi", `${url}/docs`, ...flags], env);
    assert.ok(stderr.includes(`the page names ${other.url}/openapi.json, which is on another origin`), stderr);
    assert.match((await run(["tools", "--openapi", `${url}/portal`, ...flags], env)).stderr, /redirects to/);
    assert.deepEqual(other.requests.map(({ target, headers }) => [target, headers.authorization]), [["/login", undefined]]);
  }
});

test("what is no OpenAPI document, and other mistakes of a first try, are named", async (t) => {
  const postman = { info: { schema: "https://schema.getpostman.com/json/collection/v2.1.0/collection.json" }, item: [] };
  const withVariable = { ...JSON.parse(DOCUMENT), servers: [{ url: "{{baseUrl}}" }] };
  const unreadable = { openapi: "3.0.3", paths: { "/a": { post: { requestBody: { $ref: "#/components/schemas/A" } } } } };
  /** @type {[string, string, RegExp][]} */
  const cases = [
    ["--openapi", JSON.stringify(postman), /is a Postman collection; convert it/],
    ["--openapi", '{"log": {"entries": []}}', /is a HAR file/],
    ["--openapi", "type: collection.insomnia.rest/5.0", /is an Insomnia export/],
    ["--openapi", JSON.stringify(withVariable), /`\{\{baseUrl\}\}` has a Postman variable.*--base-url/],
    ["--config", 'openapi = "C:\\Users\\ann\\api.yaml"', /line 1: .*Windows path in single quotes/],
    ["--config", 'openapi = "C:\\temp\\new.yaml"', /Windows path in single quotes/],
  ];
  for (const [flag, text, message] of cases) {
    assert.match((await run(["check", flag, scratchFile(t, "file", text)])).stderr, message);
  }
  assert.match((await run(["check", "--openapi", "localhost:8000/docs"])).stderr, /begin it with http:/);
  const { stdout } = await run(["tools", "--openapi", scratchFile(t, "file", JSON.stringify(unreadable))]);
  assert.match(stdout, /every selected operation is skipped/);
  assert.doesNotMatch(stdout, /mcp_tool|utoipa/);
});
