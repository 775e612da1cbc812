// Prints what an idle WebSocket holds after it once sent 4 MB, and fails if that misses the target. Linux only.
// Usage: node bench/hubs/after-large-message.mjs [SERVER], after e2e/install.
// SERVER is a build of test-server. By default a debug build is made.
import { resolve } from "node:path";
import { TARGET_KIB, kibHeldAfterLargeMessage } from "../../e2e/support/hub-memory.mjs";
import { binary } from "../../e2e/support/programs.mjs";
import { startProcess } from "../../e2e/support/servers.mjs";

const CLIENTS = 200;

const [program] = process.argv.slice(2);
const server = await startProcess(program ? resolve(program) : binary("test-server"), { args: ["hubs"] });
try {
  const held = await kibHeldAfterLargeMessage(server, CLIENTS);
  console.log(`An idle WebSocket that once sent 4 MB holds ${held} KiB. It must be under ${TARGET_KIB} KiB.`);
  process.exitCode = held < TARGET_KIB ? 0 : 1;
} finally {
  await server.stop();
}
