// Writes plain data as YAML. Text is left bare only where no reader could take it for anything else.

const bare = /^[A-Za-z_/](?:[\w./@+=,()*'-]|[ :](?=[\w./@(*'-]))*$/;
const keyword = /^(?:true|false|null|yes|no|on|off|y|n|nan|inf)$/i;
// A block keeps text as it is, if no line ends in a space and the first starts with none.
const block = /^(?![\s])(?![^]*(?:[ \t]\n|[ \t]$|\n\n$|[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]))[^]*\n/;

/** JSON's quoting is YAML's too, but for a few characters that YAML wants escaped. @param {unknown} value */
const quoted = (value) => JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

/** @param {unknown} value */
const scalar = (value) => (typeof value === "string" && bare.test(value) && !keyword.test(value) ? value : quoted(value));

/** @param {unknown} value @returns {value is object} */
const nested = (value) => typeof value === "object" && value !== null && Object.keys(value).length > 0;

/** @param {unknown} value @param {string} indent */
function leaf(value, indent) {
  if (typeof value !== "string" || !block.test(value)) return scalar(value) + "\n";
  return (value.endsWith("\n") ? "|" : "|-") + "\n" + value.replace(/\n$/, "").split("\n").map((line) => (line && indent + line) + "\n").join("");
}

/** @param {object} value @returns {string} */
export function yaml(value, indent = "") {
  const inner = indent + "  ";
  if (Array.isArray(value)) return value.map((item) => `${indent}- ${nested(item) ? yaml(item, inner).slice(inner.length) : leaf(item, inner)}`).join("");
  return Object.entries(value).filter(([, item]) => item !== undefined)
    .map(([name, item]) => `${indent}${scalar(name)}:${nested(item) ? "\n" + yaml(item, inner) : " " + leaf(item, inner)}`).join("");
}
