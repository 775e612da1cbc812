#!/usr/bin/env node
// Runs the program from the npm package of this platform, with the same arguments, streams, signals and exit code.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const isWindows = process.platform === "win32";
const [program, args] = [findProgram(), process.argv.slice(2)];

// The program takes this process's place, so nothing stands between it and its client.
if (!isWindows) process.execve?.(program, [program, ...args], process.env);

// Windows and older versions of Node.js cannot do that.
const child = spawn(program, args, { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // A Windows console signals both processes, and `kill` would end the program at once.
  process.on(signal, () => isWindows || child.kill(signal));
}
child.on("exit", (code, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(code ?? 1);
});

function findProgram() {
  const name = `throughline-mcp-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/throughline${isWindows ? ".exe" : ""}`);
  } catch {
    console.error(`error: the package ${name} is not installed; install throughline-mcp again, with its optional dependencies`);
    return process.exit(1);
  }
}
