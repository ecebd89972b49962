description: An HTTP API in TypeScript on Node.js, with type checks and tests.
variables:
  - {name: projectName, description: An npm package name., default: my-api, pattern: "[a-z0-9][a-z0-9._-]{0,99}", cosmetic: true}
  - {name: author, description: One line., default: "", pattern: "[^\\n]{0,200}", cosmetic: true}
checks:
  - {name: test, command: npm test}
