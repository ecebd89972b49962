// What a test can do in the page. Each call waits until it can be done.
(patience) => {
  const scope = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const frame = () => new Promise(requestAnimationFrame);

  async function until(what, find) {
    for (const end = Date.now() + patience; Date.now() < end; await frame()) {
      const found = find();
      if (found) return found;
    }
    throw new Error(`gave up waiting for ${what}, at ${location.href}, which shows:\n${shown().slice(0, 1000).replace(/\n+/g, " | ")}`);
  }

  const shown = () => [scope(), ...[...scope().querySelectorAll("iframe")].map((f) => f.contentDocument?.body)].map((e) => e?.innerText ?? "").join("\n").replaceAll("\u00a0", " ");
  const names = (e) => [e.ariaLabel, e.labels?.[0]?.textContent, !e.matches("select, textarea") && e.innerText?.split("\n")[0]].filter(Boolean).map((name) => name.trim());
  const control = (selector, name) => until(name, () => !document.querySelector('main[aria-busy="true"]')
    && [...scope().querySelectorAll(selector)].findLast((e) => e.checkVisibility() && !e.disabled && !e.ariaDisabled && names(e).includes(name)));
  const field = (label) => control("input, textarea", label);

  return {
    settle: () => until("the page to load", () => document.querySelector("h1") && ![...document.querySelectorAll('[aria-busy="true"]')].some((e) => e.checkVisibility())),
    see: (texts) => until(texts.join(" and "), () => texts.every((text) => shown().includes(text))),
    text: async (selector) => (await until(selector, () => scope().querySelector(selector))).innerText,
    until: (find) => until(String(find), find).then(Boolean),

    // Where to click, once the control is there and has stopped moving.
    async place(name) {
      for (let last; ; await frame()) {
        const e = await control("a, button, summary, [type=checkbox]", name);
        e.scrollIntoView({ block: "center" });
        const box = e.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
        if (String(at) === last) return at;
        last = String(at);
      }
    },
    // The next copy puts this text on the clipboard.
    async focus(label, copied) {
      const e = await field(label);
      e.focus();
      e.select();
      if (copied) addEventListener("copy", (event) => (event.clipboardData.setData("text/plain", copied), event.preventDefault()), { once: true });
      return true;
    },
    async write(label, text) {
      await this.focus(label);
      return document.execCommand(text ? "insertText" : "delete", false, text);
    },
    value: async (label) => (await control("input, textarea, select", label)).value,
    async choose(label, option) {
      const e = await control("select", label);
      e.value = (await until(option, () => [...e.options].find((o) => o.text.startsWith(option)))).value;
      return e.dispatchEvent(new Event("change", { bubbles: true }));
    },

    async inspect(theme, view) {
      document.documentElement.dataset.theme = theme;
      scrollTo(0, 0);
      await frame();
      if (view === "phone") return document.documentElement.scrollWidth > innerWidth ? [`the page is ${document.documentElement.scrollWidth} pixels wide`] : [];
      const { violations } = await axe.run({ iframes: false, preload: false, resultTypes: ["violations"], ...(view === "dark" && { runOnly: ["color-contrast"] }) });
      return violations.filter((v) => ["serious", "critical"].includes(v.impact)).flatMap((v) => v.nodes.slice(0, 3).map((n) => `${v.id}: ${n.html.slice(0, 200)}: ${n.failureSummary}`));
    },
  };
}
