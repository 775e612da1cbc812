// What a hub keeps for a connection must not depend on what the connection sent earlier.
import assert from "node:assert/strict";
import { it } from "node:test";
import { TARGET_KIB, kibHeldAfterLargeMessage } from "../support/hub-memory.mjs";
import { startTestServer } from "../support/servers.mjs";

it("an idle WebSocket does not keep the room of its largest message", async (t) => {
  const server = await startTestServer("hubs");
  t.after(() => server.stop());
  const held = await kibHeldAfterLargeMessage(server, 20);
  assert.ok(held < TARGET_KIB, `each connection holds ${held} KiB`);
});
