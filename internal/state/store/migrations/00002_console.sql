-- +goose Up

-- A browser's session, or a link that starts one. It names its token by hash and not by id, so it also
-- ends when the token is given a new value.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL, -- session or link
    token_hash TEXT NOT NULL, -- '' in a link that the data directory's owner made.
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Sums over the runs that ended in an hour.
CREATE TABLE tallies (
    project    TEXT NOT NULL REFERENCES projects (name),
    hour_start BIGINT NOT NULL,
    name       TEXT NOT NULL,
    amount     BIGINT NOT NULL,
    PRIMARY KEY (project, hour_start, name)
);

-- What a run has added to the tallies, and the finished_at that it had then.
ALTER TABLE runs ADD COLUMN tallied TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN tallied_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_untallied ON runs (finished_at) WHERE phase = 'final' AND tallied_at <> finished_at;

CREATE INDEX runs_by_agent ON runs (project, agent, id);
