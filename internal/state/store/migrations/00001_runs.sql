-- Times are Unix milliseconds, and 0 means never. Documents are JSON in TEXT, so that one set of
-- queries serves every database.

-- +goose Up
CREATE TABLE projects (
    name   TEXT PRIMARY KEY,
    quota  TEXT NOT NULL,
    queued BIGINT NOT NULL -- Counted here, so that admitting a run costs the same however long the queue.
);
INSERT INTO projects VALUES ('default', '{}', 0);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    project    TEXT NOT NULL REFERENCES projects (name),
    scope      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    hash       TEXT NOT NULL UNIQUE
);

-- Updating a row here takes a lock until the transaction ends.
CREATE TABLE locks (
    name  TEXT PRIMARY KEY,
    taken BIGINT NOT NULL
);
INSERT INTO locks VALUES ('queue', 0);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    project     TEXT NOT NULL REFERENCES projects (name),
    owner       TEXT NOT NULL,
    status      TEXT NOT NULL,
    phase       TEXT NOT NULL, -- queued, active or final
    priority    BIGINT NOT NULL,
    agent       TEXT NOT NULL,
    due_at      BIGINT NOT NULL,
    finished_at BIGINT NOT NULL,
    events      BIGINT NOT NULL,
    state       TEXT NOT NULL
);
CREATE INDEX runs_by_project ON runs (project, id);
CREATE INDEX runs_by_status ON runs (project, status, id);
CREATE INDEX runs_queued ON runs (owner, project, priority DESC, id) WHERE phase = 'queued';
CREATE INDEX runs_active ON runs (owner, due_at, project) WHERE phase = 'active';
CREATE INDEX runs_finished ON runs (project, finished_at) WHERE phase = 'final';

CREATE TABLE orders (
    run_id          TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    project         TEXT NOT NULL,
    idempotency_key TEXT,
    body            TEXT NOT NULL,
    UNIQUE (project, idempotency_key)
);

CREATE TABLE labels (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (run_id, name)
);
CREATE INDEX labels_by_value ON labels (name, value, run_id);

CREATE TABLE events (
    run_id   TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    sequence BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (run_id, sequence)
);

CREATE TABLE callbacks (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    due_at BIGINT NOT NULL,
    tries  BIGINT NOT NULL
);
CREATE INDEX callbacks_due ON callbacks (due_at);

-- A trigger's webhooks and scheduled times.
CREATE TABLE deliveries (
    id           TEXT PRIMARY KEY,
    project      TEXT NOT NULL REFERENCES projects (name),
    trigger_name TEXT NOT NULL,
    identity     TEXT NOT NULL,
    outcome      TEXT NOT NULL,
    due_at       BIGINT NOT NULL,
    waits_for    TEXT NOT NULL,   -- A run that must end first, or ''.
    errors       BIGINT NOT NULL,
    taken        BIGINT NOT NULL, -- Counts its tries, so that a superseded one cannot save.
    body         TEXT NOT NULL,
    occasion     TEXT NOT NULL,
    UNIQUE (project, trigger_name, identity)
);
CREATE INDEX deliveries_by_trigger ON deliveries (project, trigger_name, id);
CREATE INDEX deliveries_due ON deliveries (due_at) WHERE due_at > 0;

CREATE TABLE outbox (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    messages   TEXT NOT NULL
);

-- What a project stores by name, such as its secrets.
CREATE TABLE objects (
    project    TEXT NOT NULL REFERENCES projects (name),
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (project, kind, name)
);
