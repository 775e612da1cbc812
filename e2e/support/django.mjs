// Starts the Django REST Framework application.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPython } from "./servers.mjs";

export async function startDjango() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-django-"));
  const env = { TRACKER_TOKEN: "made-up-token-of-alice" };
  const server = await startPython("e2e/servers/django_app.py", { env: { ...env, DATA: folder } });
  return {
    url: server.url,
    env,
    database: join(folder, "tracker.db"),
    /** The program's flags for its credential. */
    credential: ["--bearer-env", "TRACKER_TOKEN", "--bearer-prefix", "Token"],
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
}
