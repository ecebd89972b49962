// What the console uses of the addon. Unlike the files beside it, this one is Drydock's.
export class FitAddon {
  fit(): void;
}
