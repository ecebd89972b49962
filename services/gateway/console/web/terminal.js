// The terminal's frame. It only draws: the page around it holds the connection.
import { FitAddon } from "./xterm/addon-fit.js";
import { Terminal } from "./xterm/xterm.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const fit = new FitAddon();
const terminal = new Terminal({
  fontFamily: 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
  fontSize: 13,
  lineHeight: 1.2,
  scrollback: 10000,
  minimumContrastRatio: 4.5,
  theme: { background: "#0d1520", foreground: "#d9e2ee", cursor: "#ff8a3d" },
  linkHandler: { activate() {} }, // What a sandbox prints opens nothing.
});

/** @type {TerminalScreen} */
const screen = {
  size: () => ({ rows: terminal.rows, cols: terminal.cols }),
  write: (data) => terminal.write(data),
  focus: () => terminal.focus(),
  onInput() {},
  onResize() {},
};

terminal.loadAddon(fit);
terminal.open(main);
terminal.onData((text) => screen.onInput(new TextEncoder().encode(text)));
terminal.onBinary((bytes) => screen.onInput(Uint8Array.from(bytes, (c) => c.charCodeAt(0))));
terminal.onResize(() => screen.onResize());
terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey)); // The keyboard's way out.
fit.fit();
new ResizeObserver(() => main.clientHeight > 0 && fit.fit()).observe(main);
window.terminalScreen = screen;
