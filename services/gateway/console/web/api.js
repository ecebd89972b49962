// The HTTP API, and the session that the browser holds on it.
import { outage } from "./outage.js";
import { isProblem, Problem } from "./problem.js";

const KEY = "drydock.session";

export const session = {
  /** Until there is one, nothing is asked for but the session itself. @type {API.Token | null} */
  token: null,
  /** Called when the server no longer knows the session. */
  onEnd() {},
  /** Called when another tab has signed in or out. This one must not go on showing one project while it acts on another. */
  onElsewhere() {},
};

/** @param {{scope: string, project: string}} token */
export const isOperator = (token) => token.scope === "admin" && token.project === "default";

/** Whether the session has a scope. This only hides what would be refused; the server decides. @param {API.Scope} needed */
export function may(needed) {
  const scopes = ["read", "submit", "admin", "operator"], token = session.token;
  const has = token && isOperator(token) ? "operator" : token?.scope ?? "";
  return scopes.indexOf(has) >= scopes.indexOf(needed);
}

/** Fills in a path, with each value as text. @param {TemplateStringsArray} parts @param {(string | number)[]} values */
export function url(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

const key = () => localStorage.getItem(KEY) ?? "";

/** A path for a link or a WebSocket, which can send no header. @param {string} path */
export const keyed = (path) => path + (path.includes("?") ? "&" : "?") + url`csrf=${key()}`;

/** @param {string} path */
export const socketTo = (path) => new WebSocket(location.origin.replace(/^http/, "ws") + keyed(path));

function unreachable() {
  const problem = new Problem(0, "The server cannot be reached.");
  outage.report(request, problem.message);
  return problem;
}

/**
 * Sends a request, and returns a success.
 * @param {string} method @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal, headers?: Record<string, string>}} options Text and files go as they are, the rest as JSON.
 */
export async function request(method, path, { body, signal, headers } = {}) {
  if (!session.token && path.startsWith("/v1/") && path !== "/v1/session") throw new Problem(401, "You are signed out.");
  const raw = body === undefined || typeof body === "string" || body instanceof Blob, sentKey = key();
  const response = await fetch(path, {
    method, signal, body: raw ? body : JSON.stringify(body),
    headers: { "Drydock-CSRF": sentKey, "Content-Type": raw ? "application/octet-stream" : "application/json", ...headers },
  }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  const details = response.ok ? {} : await response.json().catch(() => ({})); // A proxy's error page is not JSON.
  if ([502, 503, 504].includes(response.status) && !details.detail) throw unreachable();
  outage.clear(request);
  if (response.ok) return response;
  if (response.status === 401 && session.token && sentKey === key()) {
    forget();
    session.onEnd();
  }
  throw new Problem(response.status, details.detail ?? `The server answered ${response.status}.`, details.errors);
}

/** An answer can break off after it has begun. @param {Response} response @param {AbortSignal} [signal] */
async function valueOf(response, signal) {
  const text = await response.text().catch((error) => Promise.reject(signal?.aborted ? error : unreachable()));
  return text ? JSON.parse(text) : undefined;
}

/** @param {string} path @param {AbortSignal} [signal] @returns {Promise<any>} */
export const get = async (path, signal) => valueOf(await request("GET", path, { signal }), signal);

/** @param {string} method @param {string} path @param {unknown} [body] @param {Record<string, string>} [headers] @returns {Promise<any>} */
export const send = async (method, path, body, headers) => valueOf(await request(method, path, { body, headers }));

/** The idempotency key of each request that has not had its answer. @type {Map<string, string>} */
const unanswered = new Map();

/**
 * Posts what must not happen twice. If the answer is lost, sending the same again gets that answer.
 * @param {string} path @param {unknown} [body] @param {Record<string, string>} [headers]
 */
export async function sendOnce(path, body, headers) {
  const asked = JSON.stringify([path, body, headers]);
  const once = unanswered.get(asked) ?? "console-" + crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(asked, once);
  const answer = await send("POST", path, body, { ...headers, "Idempotency-Key": once }).catch((error) => {
    if (isProblem(error, 409) && error.message.startsWith("idempotencyKey:")) unanswered.delete(asked); // The key is what it conflicts with.
    throw error;
  });
  unanswered.delete(asked);
  return answer;
}

/** Reads the bytes from start to before end. @param {string} path @param {number} start @param {number} end @param {AbortSignal} signal */
export async function range(path, start, end, signal) {
  if (end <= start) return new Uint8Array();
  return new Uint8Array(await (await request("GET", path, { signal, headers: { Range: `bytes=${start}-${end - 1}` } })).arrayBuffer());
}

/** @param {{token: string} | {link: string}} proof @returns {Promise<API.Token>} */
export async function signIn(proof) {
  const made = await send("POST", "/v1/session", proof);
  localStorage.setItem(KEY, made.key);
  return made.token;
}

/** Returns the token of the browser's session, if that still holds. @returns {Promise<API.Token | undefined>} */
export async function resume() {
  try {
    if (key()) return await get("/v1/session");
  } catch (error) {
    if (!isProblem(error, 401)) throw error;
    forget();
  }
}

export async function signOut() {
  await send("DELETE", "/v1/session");
  forget();
}

function forget() {
  localStorage.removeItem(KEY);
  session.token = null;
}

addEventListener("storage", (event) => event.key === KEY && session.onElsewhere());

/** @type {Promise<Record<string, API.Schema>> | undefined} */
let described;

/** The API's description of its types, by name. */
export function schemas() {
  return (described ??= get("/openapi.json").then((document) => document.components.schemas, (error) => {
    described = undefined;
    throw error;
  }));
}
