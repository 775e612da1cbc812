// A real nginx on loopback.
import { dirname } from "node:path";
import { nginx } from "./programs.mjs";
import { freePort, startProcess } from "./servers.mjs";
import { scratchFile } from "./throughline.mjs";

/**
 * @typedef {object} Options
 * @property {string} [pool] An `upstream` block.
 * @property {string} [tls] The `ssl_` directives of the server. With them, it speaks only HTTPS.
 * @property {boolean} [canReload] Runs a master process, which reloads on SIGHUP.
 */

/**
 * Starts nginx before a server. The `location` is the one in docs/several-servers.md. The rest only lets nginx run
 * in the foreground, as any user.
 * @param {import("node:test").TestContext} t
 * @param {{ url: string }} upstream
 * @param {Options} [options]
 */
export async function startNginx(t, upstream, { pool = "", tls = "", canReload = false } = {}) {
  const port = await freePort();
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  // A master that is root starts its workers as nobody, and they cannot write to the scratch folder.
  const noFiles = canReload ? "proxy_max_temp_file_size 0;" : "";
  const configuration = scratchFile(
    t,
    "nginx.conf",
    `daemon off; master_process ${canReload ? "on" : "off"}; pid nginx.pid; error_log stderr info;
    events {}
    http {
      access_log off; ${folders.join(" ")} ${noFiles}
      ${pool}
      server {
        listen 127.0.0.1:${port} ${tls && "ssl"};
        ${tls}
        location / {
          proxy_pass ${upstream.url};
          proxy_set_header X-Forwarded-Host $http_host;
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $http_connection;
        }
      }
    }`,
  );
  const args = ["-e", "stderr", "-p", dirname(configuration), "-c", configuration];
  // nginx logs its limit of open files once its sockets listen.
  const proxy = await startProcess(nginx(), { port, args, ready: /RLIMIT_NOFILE/ });
  t.after(() => proxy.stop());
  return { ...proxy, url: `${tls ? "https" : "http"}://127.0.0.1:${port}` };
}
