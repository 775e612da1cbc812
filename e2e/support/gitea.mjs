// A real Gitea on loopback, with SQLite. It contacts no other machine.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gitea } from "./programs.mjs";
import { freePort, startProcess } from "./servers.mjs";

/**
 * Starts a Gitea whose only user is alice, and gives her token. `command` runs one of Gitea's own commands.
 * @param {{ isProvider?: boolean }} [options] Whether it is an OAuth provider too, which takes longer to start.
 *   Its access tokens last 6 seconds, and only a user's latest refresh token works.
 */
export async function startGitea({ isProvider = false } = {}) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "throughline-gitea-"));
  const settings = `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = ${isProvider}
ACCESS_TOKEN_EXPIRATION_TIME = 6
INVALIDATE_REFRESH_TOKENS = true
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`;
  writeFileSync(join(folder, "app.ini"), settings);
  const place = ["--work-path", folder, "--config", join(folder, "app.ini")];
  const env = { HOME: folder };
  /** @param {string} line */
  const command = (line) =>
    execFileSync(gitea(), [...place, ...line.split(" ")], { env: { ...process.env, ...env }, encoding: "utf8", stdio: "pipe" });

  command("migrate");
  const created = command(
    "admin user create --username alice --email alice@gitea.test --random-password --must-change-password=false --access-token",
  );
  const token = /\b[0-9a-f]{40}\b/.exec(created)?.[0];
  if (!token) throw new Error(`Gitea printed no token:\n${created}`);
  const server = await startProcess(gitea(), { args: [...place, "web"], env, port, ready: "/api/healthz" });
  const stop = async () => {
    await server.stop("SIGKILL");
    rmSync(folder, { recursive: true, maxRetries: 5 });
  };
  return { url: server.url, port, token, database: join(folder, "data", "gitea.db"), command, stop };
}
