// Staying up to date by asking, and commands over a WebSocket.
import { session, socketTo } from "./api.js";
import { outage } from "./outage.js";
import { Problem } from "./problem.js";

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Waits until someone who is signed in can see the tab, and returns whether the page is still there. @param {AbortSignal} signal */
export async function wanted(signal) {
  while (!signal.aborted && (document.hidden || !session.token)) await pause(200);
  return !signal.aborted;
}

/** Calls refresh every so often. While the server fails it, there is an outage. @param {number} ms @param {AbortSignal} signal @param {() => Promise<unknown>} refresh */
export async function poll(ms, signal, refresh) {
  const poller = {};
  /** @param {unknown} error */
  function failed(error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) reportError(error);
    else if (error.status >= 500) outage.report(poller, `The server has a fault: ${error.message}.`);
    else outage.clear(poller);
  }
  signal.addEventListener("abort", () => outage.clear(poller));
  for (await pause(ms); await wanted(signal); await pause(ms)) await refresh().then(() => outage.clear(poller), failed);
}

const STDIN = 0, CONTROL = 3;

/**
 * Runs a command in a workspace, over a WebSocket.
 * @param {string} path @param {object} exec @param {AbortSignal} signal @param {(data: Uint8Array) => void} output
 */
export function attach(path, exec, signal, output) {
  const socket = socketTo(path);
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
