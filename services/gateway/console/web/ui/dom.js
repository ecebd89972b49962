// Makes DOM nodes. A string is always text, never markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @template {HTMLElement | SVGElement} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  return add(element, children);
}

/**
 * An attribute named on… is a listener, and one named --… is a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @template {Element} E @param {E} parent @param {Child[]} children */
export function add(parent, ...children) {
  for (const node of nodes(children)) parent.append(node);
  return parent;
}

/** Replaces all that an element holds. @template {Element} E @param {E} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  return add(parent, children);
}

/**
 * Returns a function that redraws an element from data that is polled for. It leaves the element alone
 * if nothing would change, and if something does, keeps the keyboard's place and what was unfolded.
 * @template T @param {HTMLElement} parent @param {(data: T) => Child} draw
 */
export function redrawing(parent, draw) {
  let drawn = "";
  const controls = () => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button, summary"))];
  const identity = (/** @type {Element} */ control) => control.getAttribute("href") ?? control.ariaLabel ?? control.textContent;
  return (/** @type {T} */ data) => {
    const now = JSON.stringify([data, Math.floor(Date.now() / 60_000)]); // "2 minutes ago" ages too.
    if (now === drawn) return;
    drawn = now;
    const focused = controls().find((control) => control === document.activeElement);
    const folds = [...parent.querySelectorAll("details")].map((fold) => ({ open: fold.open, scrolled: fold.lastElementChild?.scrollTop ?? 0 }));
    const place = focused ? controls().filter((control) => identity(control) === identity(focused)).indexOf(focused) : 0;
    fill(parent, draw(data));
    parent.querySelectorAll("details").forEach((fold, i) => {
      fold.open = folds[i]?.open ?? fold.open;
      fold.lastElementChild?.scrollTo(0, folds[i]?.scrolled ?? 0);
    });
    if (focused) controls().filter((control) => identity(control) === identity(focused))[place]?.focus({ preventScroll: true });
  };
}

/** Returns a function that waits until typing has paused. @param {() => void} then */
export function debounced(then) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(then, 200);
  };
}

let ids = 0;
export const newID = () => `e${++ids}`;
