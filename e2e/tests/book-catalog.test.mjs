import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ERAS, call, connect, refusal, signIn, toolNames } from "../support/clients.mjs";
import { startServer } from "../support/servers.mjs";
import { TOOLS } from "../support/tool-lists.mjs";

const server = await startServer("book-catalog");
after(() => server.stop());
const url = `${server.url}/books/mcp`;

for (const { mode, revision } of ERAS) {
  test(`each caller lists and does what the route layers allow, at ${revision}`, async (t) => {
    const anonymous = await connect(t, url, { mode });
    const alice = await connect(t, url, { mode, token: await signIn(server.url, "alice") });
    const root = await connect(t, url, { mode, token: await signIn(server.url, "root") });
    assert.equal(alice.getNegotiatedProtocolVersion(), revision);

    assert.deepEqual(await toolNames(anonymous), TOOLS.books.anonymous);
    assert.deepEqual(await toolNames(alice), TOOLS.books.alice);
    assert.deepEqual(await toolNames(root), TOOLS.books.root);

    const fields = { title: "Persuasion", author: "Jane Austen" };
    await assert.rejects(anonymous.callTool({ name: "books_add", arguments: fields }), { status: 401 });
    const book = await call(alice, "books_add", fields);
    assert.deepEqual(await call(anonymous, "books_get", { id: book.id }), { id: book.id, ...fields });

    assert.match(await refusal(alice, "books_remove", { id: book.id }), /403/);
    assert.deepEqual(await call(anonymous, "books_search", { query: "jane austen" }), [book]);

    await root.callTool({ name: "books_remove", arguments: { id: book.id } });
    assert.match(await refusal(anonymous, "books_get", { id: book.id }), /404/);
  });
}
