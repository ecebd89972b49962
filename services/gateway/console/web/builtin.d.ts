// The server writes builtin.js, in ../builtin.go.

/** What an integration can be. Plain git is last, and has no home. */
export const forges: { type: string; title: string; home: string; tokenAlone: boolean; hasApps: boolean }[];

/** The built-in agents, in the order of preference. */
export const agents: [name: string, title: string][];
