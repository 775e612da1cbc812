// Prints the medians of the load script's results as a table. Usage: node table.mjs OURS [REFERENCE]
import { readFileSync } from "node:fs";

/** @typedef {{ cpuMicrosEach: number[] }} Rounds */
/** @typedef {{ idle?: { kibPerConnection: number }, echo?: Rounds, broadcast?: Rounds }} Line */

/** @type {(path: string) => Line[]} */
const read = (path) => readFileSync(path, "utf8").trim().split("\n").map((line) => JSON.parse(line));

/** @type {(samples: number[]) => number} */
const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? NaN;

/** @type {[string, (line: Line) => number | number[]][]} */
const rows = [
  ["Echo, CPU µs", (line) => line.echo?.cpuMicrosEach ?? []],
  ["Delivered broadcast, CPU µs", (line) => line.broadcast?.cpuMicrosEach ?? []],
  ["Idle connection, KiB", (line) => line.idle?.kibPerConnection ?? []],
];

const servers = process.argv.slice(2).map(read);
if (!servers.length) throw new Error("usage: node table.mjs OURS [REFERENCE]");
const table = rows.map(([name, samples]) => {
  const [ours, reference] = servers.map((lines) => median(lines.flatMap(samples)));
  const compared = reference && { "ASP.NET Core": reference, Ratio: Number((ours / reference).toFixed(2)) };
  return [name, { Throughline: ours, ...compared }];
});
console.table(Object.fromEntries(table));
