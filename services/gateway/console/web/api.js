// The HTTP API, and the session that the browser holds on it.

const KEY = "drydock.session";

/** A refusal, with each bad field if it was of input. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail @param {API.FieldError[]} errors */
  constructor(status, detail, errors = []) {
    super(detail);
    this.status = status;
    this.errors = errors;
  }
}

export const session = {
  /** @type {API.Token | null} */
  token: null,
  /** Called when the server no longer knows the session. */
  onEnd() {},
};

/** Whether the session has a scope. This only hides what would be refused; the server decides. @param {API.Scope} needed */
export function may(needed) {
  const scopes = ["read", "submit", "admin", "operator"], token = session.token;
  const has = token?.scope === "admin" && token.project === "default" ? "operator" : token?.scope ?? "";
  return scopes.indexOf(has) >= scopes.indexOf(needed);
}

/** Fills in a path, with each value as text. @param {TemplateStringsArray} parts @param {(string | number)[]} values */
export function url(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

const key = () => localStorage.getItem(KEY) ?? "";

/** A path for a link or a WebSocket, which can send no header. @param {string} path */
export const keyed = (path) => path + (path.includes("?") ? "&" : "?") + url`csrf=${key()}`;

/**
 * Sends a request, and returns a success.
 * @param {string} method @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal, headers?: Record<string, string>}} options Text and files go as they are, the rest as JSON.
 */
export async function request(method, path, { body, signal, headers } = {}) {
  const raw = body === undefined || typeof body === "string" || body instanceof Blob;
  const response = await fetch(path, {
    method, signal, body: raw ? body : JSON.stringify(body),
    headers: { "Drydock-CSRF": key(), "Content-Type": raw ? "application/octet-stream" : "application/json", ...headers },
  }).catch((error) => {
    throw signal?.aborted ? error : new Problem(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  const details = await response.json().catch(() => ({})); // A proxy's error page is not JSON.
  if (response.status === 401 && session.token) forget();
  throw new Problem(response.status, details.detail ?? `The server answered ${response.status}.`, details.errors);
}

/** @param {string} path @param {AbortSignal} [signal] @returns {Promise<any>} */
export const get = async (path, signal) => (await request("GET", path, { signal })).json();

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function send(method, path, body) {
  const text = await (await request(method, path, { body })).text();
  return text ? JSON.parse(text) : undefined;
}

/** Reads the bytes from start to before end. @param {string} path @param {number} start @param {number} end @param {AbortSignal} signal */
export async function range(path, start, end, signal) {
  if (end <= start) return new Uint8Array();
  return new Uint8Array(await (await request("GET", path, { signal, headers: { Range: `bytes=${start}-${end - 1}` } })).arrayBuffer());
}

/** @param {{token: string} | {link: string}} proof */
export async function signIn(proof) {
  const made = await send("POST", "/v1/session", proof);
  localStorage.setItem(KEY, made.key);
  session.token = made.token;
}

/** Takes up the session of an earlier visit, if it still holds. */
export async function resume() {
  try {
    if (key()) session.token = await get("/v1/session");
  } catch (error) {
    if (!(error instanceof Problem && error.status === 401)) throw error;
    localStorage.removeItem(KEY);
  }
}

export async function signOut() {
  await send("DELETE", "/v1/session");
  forget();
}

function forget() {
  localStorage.removeItem(KEY);
  session.token = null;
  session.onEnd();
}

// Another tab signed in or out, and this one must not go on showing one project while it acts on another.
addEventListener("storage", (event) => event.key === KEY && location.reload());

/** @type {Promise<Record<string, API.Schema>> | undefined} */
let described;

/** The API's description of its types, by name. */
export function schemas() {
  return (described ??= get("/openapi.json").then((document) => document.components.schemas, (error) => {
    described = undefined;
    throw error;
  }));
}
