// Runs the black-box SignalR tests of e2e/hub-contract against the test server.
import { after } from "node:test";
import { startTestServer } from "../support/servers.mjs";

const server = await startTestServer("hubs");
after(() => server.stop());

process.env.HUB_BASE_URL = server.url;
// No passing test waits this out, and a busy machine can stall for longer than the default.
process.env.HUB_WAIT_MS ??= "9000";
await import("../hub-contract/hub-contract.test.mjs");
