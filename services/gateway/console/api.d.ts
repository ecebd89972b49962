// The parts of the API's bodies that the console reads. schemas/openapi.json has the whole.
declare namespace API {
  type Scope = "read" | "submit" | "admin" | "operator";
  interface Token { id: string; name: string; project: string; scope: Scope; createdAt: string; expiresAt?: string }
  interface FieldError { field?: string; line?: number; message: string }

  interface Usage { inputTokens: number; cachedTokens: number; outputTokens: number; steps: number; costUsd?: number; costEstimated?: boolean }
  interface Artifact { name: string; size: number }
  interface Names { count: number; names: string[] }
  type TestGroup = "broken" | "removed" | "newlySkipped" | "notRun" | "alreadyFailing" | "knownFailures" | "flaky" | "fixed" | "added";
  type Tests = { passed: number; failed: number; skipped: number } & Partial<Record<TestGroup, Names>>;
  interface Check { name: string; command?: string; status: string; exitCode: number; message?: string; durationMs: number; tests?: Tests }
  interface TestListing { name: string; tests: { name: string; status: string; baseline?: string; output?: string }[]; flaky?: string[]; removed?: string[] }
  interface Decision { host: string; port: number; allowed: boolean; count: number; bytes: number; reason: string; fix?: string }
  interface Outcome { status: string; reason: string; message: string; iterations: number; usage?: Usage }
  interface Untested { path: string; line: number; lines: number; fault?: string }
  interface Proof {
    status: "proven" | "unproven" | "skipped"; message?: string; tests: string[]; testCount?: number; unread: string[];
    untested: Untested[]; variants?: { total: number; tried: number; unbuilt: number };
  }
  interface Attempt extends Outcome {
    chosen: boolean; changedFileCount: number; patchBytes?: number; proof?: Proof;
    timeline?: { stage: string; iteration: number; start: string; durationMs: number }[];
  }
  interface Run extends Outcome {
    id: string; title: string; agent: string; source: string; labels?: Record<string, string>; parent?: string;
    answer: string; baseCommit: string; changedFileCount: number; leftOut?: { path: string; reason: string }[]; leftOutCount?: number; checks: Check[]; reviewFiles?: string[]; artifacts: Artifact[];
    proof?: Proof; attempts?: Attempt[]; kept: boolean; prUrl?: string; prBranch?: string; network?: Decision[];
    retries?: { stage: string; attempt?: number; iteration?: number; try: number; cause: string; time: string }[]; retryCount?: number;
    personal?: string[]; said?: { text: string; time: string }[];
    reused?: string[]; children?: string[]; feedback?: string; conflicts?: { path: string; reason: string }[];
    createdAt: string; finishedAt?: string; timingsMs: Record<string, number>;
  }
  interface RunPage { runs: Run[]; next?: string }
  interface Announcement { time: string; data: Run }
  interface Output { stage: string; attempt?: number; iteration?: number; text: string }
  interface AgentEvent { type: string; iteration?: number; text?: string; tool?: string; command?: string; paths?: string[]; input?: object; failed?: boolean; exitCode?: number }

  interface PatchFile { path: string; from?: string; status: string; mode?: string; binary?: boolean; test?: boolean; added: number; deleted: number; hunks: string; truncated?: boolean }
  interface PatchPage { files: PatchFile[]; next?: number }

  interface Workspace { id: string; name?: string; phase: string; message?: string; template?: string; provider: string; source: string; parent?: string; createdAt: string; expiresAt?: string }
  interface File { path: string; kind: string; size: number; executable?: boolean }
  interface Commit { id: string; subject: string; agent: string; operation: string; time: string; fileCount: number; unfinished?: boolean; shared?: boolean; others?: { session: string; agent: string }[] }
  interface Session { id: string; name?: string; agent?: { type: string; model?: string }; createdAt?: string; usage?: Usage; working?: boolean }
  interface Prompt { number: number; text: string; by: string; output: string; outputCut?: boolean; error?: string; startedAt: string; endedAt?: string }
  interface Process { id: string; command: string; output: string; startedAt: string; exitCode?: number }
  interface Exit { exitCode: number; error?: string }

  interface Template { id: string; name?: string; description?: string; providerId?: string; variables?: { name: string; description?: string; default?: string }[] }
  interface Provider { id: string; type: string; [field: string]: unknown }
  interface Integration { name: string; type: string; url: string; repositories: string[] }
  interface IntegrationTest { account?: string; repositories: string[]; untried?: boolean }
  interface Repositories { paths: string[]; more?: boolean }
  interface Secret { name: string; updatedAt: string }
  interface Document { id: string; size: number; sha256: string }
  interface Trigger { name: string; kind: string; integration?: string; schedule?: string; hook?: string; secret?: string }
  interface Delivery { time: string; outcome: string; reason?: string; run?: string; runStatus?: string; event?: string; sender?: string; repository?: string; number?: number }
  interface Webhook { hook: string; boxes?: string[]; server?: string; repositories?: { path: string; problem?: string }[]; secret?: string }

  interface Suite { id: string; name: string; cases: string[]; runners: string[]; repeat: number; createdAt: string; finishedAt?: string; passed?: number; judged?: number; interrupted?: boolean }
  interface Execution extends Outcome { case: string; runner: string; repeat: number; runId: string; runDeleted?: boolean }
  interface Standing {
    runner: string; cases: number; passed: number; judged: number; errors: number; passRate: number; provenRate: number; low: number; high: number;
    passAtK: number[]; meanMs: number; meanTokens?: number; meanCostUsd?: number; costEstimated?: boolean;
  }
  interface SuiteResults extends Suite { executions: Execution[]; standings: Standing[] }

  interface Period { start: string; statuses: Record<string, number>; proven: number; stageMs: Record<string, number>; stageRuns: Record<string, number>; tokens: number; costUsd: number; costEstimated?: boolean }
  interface Overview { queued: number; active: number; periods: Period[]; counting?: boolean }
  interface Worker { id: string; host: string; version: string; services: string[]; tasks: number; cpu: number; memory: number; usedCpu: number; usedMemory: number }

  interface Schema { $ref?: string; type?: string | string[]; description?: string; enum?: string[]; properties?: Record<string, Schema>; items?: Schema; additionalProperties?: Schema | boolean; oneOf?: Schema[] }
}

/** What a page is given. Its signal aborts when the user leaves. */
interface Visit { params: string[]; query: URLSearchParams; signal: AbortSignal }
type Child = Node | string | number | false | null | undefined | Child[];
type Page = (visit: Visit) => Child | Promise<Child>;
type Route = [pattern: RegExp, page: Page, needs?: API.Scope];

/** What the terminal's frame offers the page around it. */
interface TerminalScreen {
  size(): { rows: number; cols: number };
  write(data: Uint8Array | string): void;
  focus(): void;
  onInput: (data: Uint8Array) => void;
  onResize: () => void;
}
interface Window { terminalScreen?: TerminalScreen }
