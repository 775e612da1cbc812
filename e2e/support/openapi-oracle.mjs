// What an OpenAPI document says that a call must send, worked out apart from the product.
import assert from "node:assert/strict";

/** @typedef {import("./throughline.mjs").Recorded} Recorded */
/** @typedef {{ method: string, path: string, parameters: any[], operation: any }} Operation */

const VERBS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"];

/**
 * @param {any} document
 * @param {any} node
 * @returns {any}
 */
function resolve(document, node) {
  if (!node?.$ref) return node;
  const keys = /** @type {string} */ (node.$ref).split("/").slice(1);
  return resolve(document, keys.reduce((value, key) => value[key], document));
}

/**
 * @param {any} document
 * @returns {Operation[]}
 */
export function operationsOf(document) {
  return Object.entries(document.paths).flatMap(([path, item]) =>
    VERBS.filter((verb) => item[verb]).map((verb) => {
      const declared = [...(item.parameters ?? []), ...(item[verb].parameters ?? [])];
      const resolved = declared.map((parameter) => resolve(document, parameter));
      const parameters = [...new Map(resolved.map((one) => [`${one.in} ${one.name}`, one])).values()];
      return { method: verb.toUpperCase(), path, parameters, operation: item[verb] };
    }),
  );
}

let counter = 100;

/**
 * A value of a schema's type, with every optional field. Free strings and numbers never repeat.
 * @param {any} schema
 * @returns {any}
 */
export function sample(schema) {
  if (schema.enum) return schema.enum[0];
  if (schema.anyOf && !schema.properties) return sample(schema.anyOf[0]);
  if (schema.contentEncoding === "base64") return "AP8=";
  switch (schema.type) {
    case "object": {
      const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => [name, sample(field)]);
      const value = Object.fromEntries(fields);
      if (schema.properties?.from?.properties?.tool) delete value.from;
      return "base64" in value && "filename" in value ? { filename: `f${counter++}`, base64: "AP8=" } : value;
    }
    case "array":
      return [sample(schema.items), sample(schema.items)];
    case "integer":
      return counter++;
    case "number":
      return counter++ + 0.5;
    case "boolean":
      return true;
    default:
      return `é &?#=${counter++}`;
  }
}

/**
 * The fields that a schema lets a request set.
 * @param {any} document
 * @param {any} schema
 * @returns {string[]}
 */
function writableFields(document, schema) {
  const { properties = {}, allOf = [] } = resolve(document, schema) ?? {};
  const own = Object.keys(properties).filter((name) => !resolve(document, properties[name]).readOnly);
  return [...own, ...allOf.flatMap((/** @type {any} */ part) => writableFields(document, part))];
}

/** @param {string} name */
const letters = (name) => name.toLowerCase().replace("<", "lt").replace(">", "gt").replaceAll(/[^a-z0-9]/g, "");

/**
 * Checks that every parameter and body field of the operation was an argument, and arrived in its place.
 * @param {any} document
 * @param {Operation} operation
 * @param {Record<string, any>} args
 * @param {Recorded} sent
 * @param {string} prefix
 */
export async function assertDelivered(document, { method, path, parameters, operation }, args, sent, prefix) {
  const unused = new Map(Object.entries(args));
  /** @param {{ name: string, in: string }} parameter */
  const take = ({ name, in: place }) => {
    const key =
      [`${name}_${place}`, name].find((key) => unused.has(key)) ??
      [...unused.keys()].find((key) => letters(key) === letters(name));
    assert.ok(key, `the ${place} parameter ${name} is no argument`);
    const value = unused.get(key);
    unused.delete(key);
    return value;
  };
  const schemes = Object.values(document.components?.securitySchemes ?? document.securityDefinitions ?? {});
  /** @param {{ name: string, in: string }} parameter */
  const isKey = (parameter) => schemes.some((scheme) => scheme.in === parameter.in && scheme.name === parameter.name);
  /** @param {string} place */
  const declaredIn = (place) => parameters.filter((parameter) => parameter.in === place && !isKey(parameter));

  assert.equal(sent.method, method);
  const [sentPath, sentQuery] = sent.target.split("?");
  const filled = path.replaceAll(/\{(.+?)\}/g, (_, name) => String(take({ name, in: "path" })));
  assert.deepEqual(sentPath.split("/").map(decodeURIComponent), (prefix + filled).split("/"));

  const query = declaredIn("query").flatMap((parameter) => {
    const value = take(parameter);
    const repeats = document.swagger ? parameter.collectionFormat === "multi" : parameter.explode !== false;
    if (value?.constructor === Object) return pairs(value);
    return pairs({ [parameter.name]: repeats ? value : String(value) });
  });
  assert.deepEqual([...new URLSearchParams(sentQuery)].sort(), query.sort());

  for (const header of declaredIn("header").filter(({ name }) => !/^(accept|content-type|authorization)$/i.test(name))) {
    const bytes = Buffer.from(String(sent.headers[header.name.toLowerCase()]), "latin1");
    assert.equal(bytes.toString(), String(take(header)));
  }

  const type = sent.headers["content-type"]?.split(";")[0] ?? "";
  const content = resolve(document, operation.requestBody)?.content;
  const [whole] = declaredIn("body");
  const formFields = declaredIn("formData").map(({ name }) => name);
  if (!content && !whole && formFields.length === 0) {
    return assert.deepEqual([type, sent.body.length, unused.size], ["", 0, 0]);
  }
  if (content) assert.ok(type in content, `the document has no body of type ${type}`);
  const fields = [...formFields, ...writableFields(document, whole?.schema ?? content?.[type].schema)];
  const isWhole = unused.size === 1 && unused.has("body") && !fields.includes("body");
  const body = isWhole
    ? unused.get("body")
    : Object.fromEntries([...new Set(fields)].map((name) => [name, take({ name, in: "body" })]));
  assert.deepEqual(isWhole ? [] : [...unused.keys()], []);
  await assertBody(sent, type, body);
}

/**
 * @param {Recorded} sent
 * @param {string} type
 * @param {any} body
 */
async function assertBody(sent, type, body) {
  if (type.endsWith("json")) return assert.deepEqual(JSON.parse(sent.body.toString()), body);
  if (type.startsWith("text/") || type.endsWith("xml")) return assert.equal(sent.body.toString(), body);
  if (!type.includes("form")) return assert.equal(sent.body.toString("base64"), body);

  const headers = { "content-type": String(sent.headers["content-type"]) };
  const parts = [...(await new Response(sent.body, { headers }).formData())].map(async ([name, part]) => {
    if (typeof part === "string") return [name, part];
    return [name, JSON.stringify({ filename: part.name, base64: Buffer.from(await part.bytes()).toString("base64") })];
  });
  assert.deepEqual((await Promise.all(parts)).sort(), pairs(body).sort());
}

/**
 * An object's members as text, with one pair for each element of an array.
 * @param {Record<string, any>} object
 */
function pairs(object) {
  return Object.entries(object).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, typeof one === "object" ? JSON.stringify(one) : String(one)]),
  );
}
