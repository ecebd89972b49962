// What the console uses of xterm.js. Unlike the files beside it, this one is Drydock's.
export class Terminal {
  constructor(options: object);
  rows: number;
  cols: number;
  open(parent: HTMLElement): void;
  loadAddon(addon: object): void;
  write(data: Uint8Array | string): void;
  focus(): void;
  onData(listener: (text: string) => void): void;
  onBinary(listener: (bytes: string) => void): void;
  onResize(listener: () => void): void;
  attachCustomKeyEventHandler(handles: (event: KeyboardEvent) => boolean): void;
}
