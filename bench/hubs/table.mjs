// Prints the load script's results as a table. Usage: node table.mjs OURS [REFERENCE]
import { readFileSync } from "node:fs";

/** @typedef {{ cpuMicrosEach: number[] }} Rounds */
/** @typedef {{ idle: { kibPerConnection: number }, echo: Rounds, broadcast: Rounds }} Results */

/** @type {(path: string) => Results} */
const read = (path) => Object.assign({}, ...readFileSync(path, "utf8").trim().split("\n").map((line) => JSON.parse(line)));

/** @type {(rounds: Rounds) => number} */
const median = ({ cpuMicrosEach }) => [...cpuMicrosEach].sort((a, b) => a - b)[cpuMicrosEach.length >> 1] ?? NaN;

/** @type {[string, (results: Results) => number][]} */
const rows = [
  ["Echo, CPU µs", (results) => median(results.echo)],
  ["Delivered broadcast, CPU µs", (results) => median(results.broadcast)],
  ["Idle connection, KiB", (results) => results.idle.kibPerConnection],
];

const [ours, reference] = process.argv.slice(2).map(read);
if (!ours) throw new Error("usage: node table.mjs OURS [REFERENCE]");
const compared = rows.map(([name, figure]) => [
  name,
  {
    Throughline: figure(ours),
    ...(reference && { "ASP.NET Core": figure(reference), Ratio: Number((figure(ours) / figure(reference)).toFixed(2)) }),
  },
]);
console.table(Object.fromEntries(compared));
