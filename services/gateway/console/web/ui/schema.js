// Fields made from the API's description of a type, so that a new one needs no change here.
import { columns } from "./form.js";
import { words } from "./format.js";

// The description lists fields by the alphabet. These are what most people came to fill in.
const leading = ["image", "defaultImage", "host", "namespace"];

/**
 * A description that starts with some types, like "docker, kubernetes: …", is for those alone.
 * @param {Record<string, API.Schema>} all @param {API.Schema} schema @param {string} type
 * @returns {[name: string, schema: API.Schema, hint: string, applies: boolean][]}
 */
function properties(all, schema, type) {
  const leads = (/** @type {string} */ name) => +leading.includes(name);
  return Object.entries(schema.properties ?? {}).sort(([a], [b]) => leads(b) - leads(a)).map(([name, property]) => {
    const [, types, hint] = /^(?:([a-z]+(?:, [a-z]+)*): )?(.*)$/s.exec(property.description ?? "") ?? [];
    return [name, all[property.$ref?.split("/").pop() ?? ""] ?? property, hint.replace(/^./, (c) => c.toUpperCase()), !types || types.split(", ").includes(type)];
  });
}

/**
 * Returns the fields of an object that apply to a type, and any other that has a value: hiding it would hide its error.
 * @param {import("./form.js").Form} form @param {string} prefix The object's path and a dot, or "".
 * @param {Record<string, API.Schema>} all @param {API.Schema} schema @param {string} type @param {string[]} except
 * @returns {Child}
 */
export function schemaFields(form, prefix, all, schema, type, except = []) {
  /** @type {Child[]} */
  const narrow = [];
  /** @type {Child[]} */
  const wide = [];
  for (const [name, property, hint, applies] of properties(all, schema, type)) {
    const path = prefix + name, label = words(name), kind = [property.type].flat()[0];
    if (except.includes(name) || (!applies && form.get(path) === undefined)) continue;
    if (property.enum) narrow.push(form.select(path, label, [["", "Default"], ...property.enum], { hint }));
    else if (property.properties) wide.push(schemaFields(form, path + ".", all, property, type));
    else if (kind === "boolean") wide.push(form.check(path, label, { hint }));
    else if (kind === "integer" || kind === "number") narrow.push(form.text(path, label, { hint, as: "number" }));
    else if (kind === "array" && property.items?.type === "string") wide.push(form.text(path, label, { hint: `${hint} One on each line.`, as: "lines", rows: 2, code: true }));
    else if (typeof property.additionalProperties === "object" && property.additionalProperties.type === "string") wide.push(form.pairs(path, label, "entry", hint));
    else if (kind === "array" || kind === "object") wide.push(form.text(path, label, { hint: `${hint} As JSON.`, as: "json", rows: 3, code: true }));
    else if (/^The text of /.test(hint)) wide.push(form.text(path, label, { hint, rows: 3, code: true }));
    else narrow.push(form.text(path, label, { hint, as: property.oneOf?.some((choice) => choice.type === "array") ? "json" : "text" }));
  }
  return [narrow.length > 0 && columns(narrow), wide];
}
