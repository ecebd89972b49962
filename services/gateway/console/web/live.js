// Ways to stay up to date. All of them rest while the tab is hidden: a browser has only six connections to a server.
import { keyed, Problem, request } from "./api.js";

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function visible() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

/** Calls refresh every so often. One that fails is as good as skipped. @param {number} ms @param {AbortSignal} signal @param {() => Promise<unknown>} refresh */
export async function poll(ms, signal, refresh) {
  for (;;) {
    await pause(ms);
    await visible();
    if (signal.aborted) return;
    await refresh().catch((error) => {
      if (!(error instanceof Problem) && !signal.aborted) reportError(error);
    });
  }
}

/**
 * Reads server-sent events to their end, resuming after any break.
 * @param {string} path @param {AbortSignal} signal @param {(name: string, data: any) => void} receive
 */
export async function follow(path, signal, receive) {
  for (let last = ""; !signal.aborted; await pause(1000)) {
    await visible();
    try {
      const response = await request("GET", path, { signal, headers: last ? { "Last-Event-ID": last } : {} });
      const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", piece; !document.hidden && !(piece = await reader.read()).done; ) {
        const events = (rest + piece.value).split("\n\n");
        rest = events.pop() ?? "";
        for (const event of events) {
          const fields = Object.fromEntries(event.split("\n").map((line) => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 2)]));
          if (fields.event === "end") return;
          if (fields.event) receive(fields.event, JSON.parse(fields.data));
          last = fields.id ?? last;
        }
      }
      await reader.cancel();
    } catch (error) {
      if (error instanceof Problem && error.status >= 400 && error.status < 500) return;
    }
  }
}

const STDIN = 0, CONTROL = 3;

/**
 * Runs a command or a prompt in a workspace, over a WebSocket.
 * @param {string} path @param {object} exec @param {AbortSignal} signal @param {(data: Uint8Array) => void} output
 */
export function attach(path, exec, signal, output) {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + keyed(path));
  socket.binaryType = "arraybuffer";
  const opened = new Promise((resolve) => socket.addEventListener("open", resolve));
  /** @param {number} kind @param {Uint8Array} data */
  const write = (kind, data) => opened.then(() => {
    const message = new Uint8Array(data.length + 1);
    message[0] = kind;
    message.set(data, 1);
    if (socket.readyState === WebSocket.OPEN) socket.send(message);
  });
  /** @param {object} value */
  const control = (value) => write(CONTROL, new TextEncoder().encode(JSON.stringify(value)));
  control(exec);
  signal.addEventListener("abort", () => socket.close());
  /** @type {Promise<API.Exit>} */
  const exit = new Promise((resolve) => {
    socket.addEventListener("message", (event) => {
      const message = new Uint8Array(event.data);
      if (message[0] === CONTROL) resolve(JSON.parse(new TextDecoder().decode(message.subarray(1))));
      else output(message.subarray(1));
    });
    socket.addEventListener("close", () => resolve({ exitCode: -1, error: "the connection was closed" }));
  });
  return { exit, control, input: (/** @type {Uint8Array} */ data) => write(STDIN, data) };
}
