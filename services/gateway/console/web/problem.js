// The server's refusals, in the console's words.

/** Where the console does what a message asks of the command line. @type {Record<string, string>} */
const places = {
  "secret set": "under Settings, Secrets",
  "document add": "under Settings, Documents",
  "integration add": "under Settings, Integrations",
  "template list": "under Templates",
  continue: "with Continue",
};

/** @param {string} message */
export const forConsole = (message) => message.replace(/with: drydock (secret set|document add|integration add|template list|continue)\b[^,;\n]*/g, (_, command) => places[command]);

/** A refusal, with each bad field if it was of input. Its status is 0 if no answer came from the server. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail @param {API.FieldError[]} errors */
  constructor(status, detail, errors = []) {
    super(forConsole(detail));
    this.status = status;
    this.errors = errors.map((error) => ({ ...error, message: forConsole(error.message) }));
  }
}

/** @param {unknown} error @param {number} status @returns {error is Problem} */
export const isProblem = (error, status) => error instanceof Problem && error.status === status;

/** A refusal of the console's own, to be shown at a field. @param {string} field @param {string} message */
export const refusal = (field, message) => new Problem(422, message, [{ field, message }]);
