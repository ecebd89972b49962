// Saving something that others may be changing too. The server decides, by ETag.
import { request, send } from "./api.js";
import { isProblem, refusal } from "./problem.js";

/** Saves something new. A name that is taken is an error at its field. @param {string} method @param {string} path @param {unknown} body @param {string} field */
export const create = (method, path, body, field) => send(method, path, body, { "If-None-Match": "*" })
  .catch((error) => Promise.reject(isProblem(error, 412) ? refusal(field, error.message) : error));

/** Something that was read in order to be changed. */
export class Edit {
  /** @param {string} path Where it is read. @param {string} tag @param {any} [value] */
  constructor(path, tag, value) {
    this.path = path;
    this.tag = tag;
    this.value = value;
  }

  /** @param {string} path @param {AbortSignal} [signal] */
  static async begin(path, signal) {
    const response = await request("GET", path, { signal });
    const isJSON = response.headers.get("Content-Type")?.includes("json");
    return new Edit(path, response.headers.get("ETag") ?? "", await (isJSON ? response.json() : response.body?.cancel()));
  }

  /**
   * Saves it. If someone else has changed or deleted it meanwhile, that is replaced only if the user says so.
   * @param {string} method @param {string} path @param {unknown} body @returns {Promise<any>}
   */
  async save(method, path, body) {
    try {
      const response = await request(method, path, { body, headers: this.tag ? { "If-Match": this.tag } : { "If-None-Match": "*" } });
      this.tag = response.headers.get("ETag") ?? this.tag;
      return response.status === 204 ? undefined : await response.json();
    } catch (error) {
      if (!isProblem(error, 412)) throw error;
      const theirs = await Edit.begin(this.path).catch((error) => (isProblem(error, 404) ? null : Promise.reject(error)));
      if (!confirm(theirs ? "This has been changed since you opened it. Replace that change with yours?" : "This has been deleted since you opened it. Bring it back?")) throw error;
      this.tag = theirs?.tag ?? "";
      return this.save(method, path, body);
    }
  }
}
