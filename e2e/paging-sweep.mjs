// Counts the list operations with paging parameters in a folder of JSON documents, and how many of them have a style
// that `throughline tools` recognises. It calls no API.
//
//   node e2e/paging-sweep.mjs target/release/throughline FOLDER
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

// These are wider than the program's own lists, and also go by what a document says of a parameter.
const NAME = /^page|page$|page.?(no|num|size|token|index)|offset$|cursor|^\$?skip$|marker$|continuation|next.?token/i;
const DESCRIPTION = /paginat|\bpaging\b|next page|page of (results|items)|page number|per page|(items|results|records) to skip/i;

const [program, folder] = process.argv.slice(2);
if (!folder) throw new Error("Usage: node e2e/paging-sweep.mjs PROGRAM FOLDER");

/**
 * Each GET that has paging parameters, with their names.
 * @param {any} document
 */
function pagedOperations(document) {
  /** @param {any} value */
  const resolved = (value) => {
    const keys = value?.$ref && decodeURIComponent(value.$ref).split("/").slice(1);
    return keys ? keys.reduce((/** @type {any} */ at, /** @type {string} */ key) => at?.[key.replaceAll("~1", "/")], document) : value;
  };
  const found = [];
  for (const [path, item] of Object.entries(document.paths ?? {})) {
    const parameters = item?.get ? [...(item.parameters ?? []), ...(item.get.parameters ?? [])].map(resolved) : [];
    const paging = parameters.filter((one) => one && one.in !== "path" && (NAME.test(one.name) || DESCRIPTION.test(one.description)));
    if (paging.length > 0) found.push({ path, id: item.get.operationId, names: paging.map(({ name }) => name).sort().join(" ") });
  }
  return found;
}

/** @type {Map<string, number>[]} */
const [styles, misses] = [new Map(), new Map()];
/** @type {(counts: Map<string, number>, key: string) => unknown} */
const count = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);
/** @type {number[]} */
const shares = [];
for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"))) {
  const paged = pagedOperations(JSON.parse(readFileSync(join(folder, file), "utf8")));
  if (paged.length === 0) continue;
  const options = { maxBuffer: 500 << 20, timeout: 600_000 };
  const table = spawnSync(program, ["tools", "--method", "GET", "--openapi", join(folder, file)], options).stdout.toString();
  const rows = [...table.matchAll(/^(\S+) +GET (\S+) +\d+ +\d+ *(.*)$/gm)].map(([, name, route, style]) => ({ name, route, style }));
  rows.sort((one, other) => one.route.length - other.route.length);
  // A route begins with the server's base path. It lacks the fragment or query that tells operations at one path apart.
  const found = paged.map(({ path, id, names }) => {
    const [end] = path.split(/[#?]/);
    return { names, style: (rows.find(({ name }) => name === id) ?? rows.find(({ route }) => route.endsWith(end)))?.style };
  });
  for (const { names, style } of found) count(style ? styles : misses, style || (style === undefined ? "(no tool)" : names));
  shares.push(found.filter(({ style }) => style).length / found.length);
}

/** @type {(numbers: Iterable<number>) => number} */
const sum = (numbers) => [...numbers].reduce((all, one) => all + one, 0);
for (const [names, number] of [...misses].sort(([, a], [, b]) => b - a).slice(0, 60)) console.log(`${number} not recognised: ${names}`);
const [recognised, all] = [sum(styles.values()), sum(styles.values()) + sum(misses.values())];
console.log(`\nRecognised: ${recognised} of ${all} (${((100 * recognised) / all).toFixed(1)}%)`, Object.fromEntries(styles));
console.log(`The mean share in each of ${shares.length} documents: ${((100 * sum(shares)) / shares.length).toFixed(1)}%`);
