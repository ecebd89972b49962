// Streams of server-sent events. All of a page's share one WebSocket: a browser has only six
// connections to a server, for all of its tabs, and sockets do not count.
import { get, session, socketTo } from "./api.js";
import { pause, wanted } from "./live.js";
import { outage } from "./outage.js";

// The server sends something on every stream at least every 2 s.
const silenceLimit = 15_000;
const BROKEN = 0;

/** @typedef {{id?: number, text?: string, status?: number}} Answer */

class Carrier {
  /** A socket keeps the session that opened it, even once the browser has signed in to another project. */
  token = session.token;
  socket = socketTo("/v1/live");
  opened = new Promise((resolve) => this.socket.addEventListener("open", resolve));
  /** @type {Map<number, (answer: Answer) => void>} */
  readers = new Map();
  lastID = 0;
  closed = false;

  constructor() {
    this.socket.addEventListener("message", (event) => {
      const answer = JSON.parse(event.data);
      this.readers.get(answer.id)?.(answer);
    });
    this.socket.addEventListener("close", () => this.close());
  }

  close() {
    this.closed = true;
    this.socket.close();
    for (const read of this.readers.values()) read({ status: BROKEN });
  }

  /** @param {object} message */
  async send(message) {
    await this.opened;
    if (!this.closed) this.socket.send(JSON.stringify(message));
  }

  /**
   * Reads a stream until it ends or is no longer wanted, and returns its status.
   * @param {string} path @param {string} after @param {AbortSignal} signal @param {(text: string) => void} receive @returns {Promise<number>}
   */
  carry(path, after, signal, receive) {
    const id = ++this.lastID, listening = new AbortController();
    let silence = 0;
    return new Promise((resolve) => {
      /** @param {Answer} answer */
      const read = ({ text, status }) => {
        clearTimeout(silence);
        if (status === undefined) {
          silence = setTimeout(() => this.close(), silenceLimit);
          return text && receive(text);
        }
        listening.abort();
        this.readers.delete(id);
        this.send({ id });
        resolve(status);
      };
      this.readers.set(id, read);
      for (const [target, event] of /** @type {const} */ ([[signal, "abort"], [document, "visibilitychange"]])) {
        target.addEventListener(event, () => read({ status: 200 }), { signal: listening.signal });
      }
      read({});
      this.send({ id, path, after });
    });
  }
}

/** @type {Carrier | undefined} */
let shared;

function carrier() {
  if (shared?.token !== session.token) shared?.close();
  if (!shared || shared.closed) shared = new Carrier();
  return shared;
}

/** @param {string} event */
const fieldsOf = (event) => Object.fromEntries(event.split("\n").map((line) => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 2)]));

/**
 * Reads a stream's events to its end, resuming after any break. It rests while the tab is hidden.
 * @param {string} path @param {AbortSignal} signal @param {(name: string, data: any) => void} receive
 */
export async function follow(path, signal, receive) {
  const follower = {};
  let last = "", rest = "", ended = false, heard = false;
  /** @param {string} text */
  function take(text) {
    const events = (rest + text).split("\n\n");
    rest = events.pop() ?? "";
    for (const fields of events.map(fieldsOf)) {
      heard = true;
      outage.clear(follower);
      ended ||= fields.event === "end";
      if (fields.event && !ended) receive(fields.event, JSON.parse(fields.data));
      last = fields.id ?? last;
    }
  }
  signal.addEventListener("abort", () => outage.clear(follower));
  for (; await wanted(signal); await pause(1000)) {
    [rest, heard] = ["", false];
    const status = await carrier().carry(path, last, signal, take);
    if (ended || signal.aborted || (status > 401 && status < 500)) break;
    if (status === 200) continue;
    // A socket never says why it failed, and this does.
    const frozen = await get("/v1/session", AbortSignal.timeout(5000)).then(() => false, (error) => error.name === "TimeoutError");
    if (!signal.aborted && (frozen || !heard)) outage.report(follower, frozen ? "The server is not answering." : "");
  }
  outage.clear(follower);
}
