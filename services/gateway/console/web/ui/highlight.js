// Colours code a line at a time, since a diff shows lines without what is around them.
import { h } from "./dom.js";
import { revealed } from "./format.js";

const maxLine = 1000;

const keywords = new Set(`abstract and as assert async await break case catch chan class const continue def default defer del do done elif else elsif end enum
  esac except export extends false False fi final finally fn for from func function go if impl implements import in interface is lambda let loop map match mod module mut
  namespace new nil None not null or override package pass private protected pub public raise range require return select self static struct super switch then this throw
  throws trait true True try type typeof undefined unless use val var void when where while with yield`.split(/\s+/));

const quoted = String.raw`(?<string>"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^'\\]|\\.)*'|` + "`[^`]*`)";
const numeric = String.raw`(?<number>\b\d[\w.]*)`;
const word = String.raw`(?<word>[A-Za-z_]\w*)`;
const hash = String.raw`(?<comment>(?<!\S)#.*)`;

/** @type {[names: RegExp, tokens: string[]][]} */
const languages = [
  [/\.(go|[cm]?[jt]sx?|rs|java|kts?|scala|swift|c|h|cc|cpp|hpp|cs|php|dart|zig|proto|s?css)$/, [String.raw`(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[ /].*|$))`, quoted, numeric, word]],
  [/(\.(py|rb|sh|bash|zsh|pl|r|exs?|tf|nix|mk)|(^|\/)(Makefile|Dockerfile|Gemfile|Rakefile))$/, [hash, quoted, numeric, word]],
  [/\.(ya?ml|toml|ini|cfg|json)$/, [hash, String.raw`(?<name>(?<=^[\s-]{0,80})(?:"[^"]*"|[\w./-]+)(?=:(?:\s|$)| ?=))`, quoted, String.raw`(?<number>(?<=[:=] )(?:[\d.]+|true|false|null),?$)`]],
  [/\.(html?|xml|svg|vue|svelte)$/, [String.raw`(?<comment><!--.*?(?:-->|$))`, String.raw`(?<keyword>(?<=<\/?)[\w:-]+)`, String.raw`(?<string>"[^"]*")`]],
  [/\.(md|markdown)$/, [String.raw`(?<name>^#+ .*)`, "(?<string>`[^`]+`)"]],
];

/** Returns the function that colours a line of a file. @param {string} path @returns {(line: string) => Child} */
export function highlighter(path) {
  const tokens = languages.find(([names]) => names.test(path))?.[1];
  const pattern = tokens && new RegExp(tokens.join("|"), "g");
  return (text) => {
    const line = revealed(text);
    if (!pattern || line.length > maxLine) return line;
    /** @type {Child[]} */
    const parts = [];
    let end = 0;
    for (const match of line.matchAll(pattern)) {
      let kind = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0];
      if (kind === "word") kind = keywords.has(match[0]) ? "keyword" : line[match.index + match[0].length] === "(" ? "name" : undefined;
      if (!kind) continue;
      parts.push(line.slice(end, match.index), h("span", { class: `token-${kind}` }, match[0]));
      end = match.index + match[0].length;
    }
    return [parts, line.slice(end)];
  };
}

/** A whole file. @param {string} path @param {string} text */
export function codeBlock(path, text) {
  const colour = highlighter(path);
  return h("pre", { class: "code-block", tabindex: 0 }, text.length > 200_000 ? text : text.replace(/\n$/, "").split("\n").map((line) => [colour(line), "\n"]));
}
