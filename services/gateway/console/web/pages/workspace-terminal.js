// A shell in a workspace. It lasts while the user is on the workspace's page.
import { attach } from "../live.js";
import { fill, h } from "../ui/dom.js";

/** @param {string} base @param {AbortSignal} signal */
export function terminal(base, signal) {
  const state = h("span", { class: "muted grow", role: "status" }, "Connecting"), button = h("button", { class: "small", hidden: true });
  const frame = h("iframe", { class: "terminal-frame", title: "Terminal", src: "/console/assets/terminal.html", onload: connect });

  async function connect() {
    const screen = frame.contentWindow?.terminalScreen, hangUp = new AbortController();
    if (!screen) return void fill(state, "The terminal could not be loaded.");
    const exec = { command: 'exec "$(command -v bash || echo /bin/sh)"', terminal: screen.size(), env: { TERM: "xterm-256color" } };
    /** Firefox throws for a frame that has left the page. @param {Uint8Array | string} data */
    const show = (data) => void (frame.isConnected && screen.write(data));
    const shell = attach(base + "/exec", exec, AbortSignal.any([signal, hangUp.signal]), show);
    screen.onInput = shell.input;
    screen.onResize = () => shell.control(screen.size());
    screen.focus();
    fill(state, "What you change joins the history when the shell ends. Shift+Tab leaves the terminal.");
    fill(button, "End the shell").onclick = () => hangUp.abort();
    button.hidden = false;
    const exit = await shell.exit;
    show("\r\n");
    fill(state, hangUp.signal.aborted ? "The shell has ended." : exit.error ? `The shell has ended: ${exit.error}.` : `The shell has ended, with exit code ${exit.exitCode}.`);
    fill(button, "New shell").onclick = connect;
  }
  return [h("div", { class: "toolbar" }, state, button), frame];
}
