// Whether what the page shows is up to date. Whatever fails to hear from the server says so here, until it hears again.

/** @type {Map<unknown, string>} */
const reasons = new Map();
const changes = new EventTarget();

export const outage = {
  /** When it began, or 0 if there is none. */
  since: 0,

  /** It is "" if all that fails is live updates. */
  reason: () => [...reasons.values()].find(Boolean) ?? "",

  /** @param {unknown} who @param {string} reason */
  report(who, reason) {
    if (reasons.get(who) === reason) return;
    reasons.set(who, reason);
    outage.since ||= Date.now();
    changes.dispatchEvent(new Event("change"));
  },

  /** @param {unknown} who */
  clear(who) {
    if (!reasons.delete(who)) return;
    if (!reasons.size) outage.since = 0;
    changes.dispatchEvent(new Event("change"));
  },

  /** @param {() => void} changed @param {AbortSignal} [signal] */
  watch: (changed, signal) => changes.addEventListener("change", changed, { signal }),

  async over() {
    while (outage.since) await new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
  },
};
