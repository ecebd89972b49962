-- +goose Up

-- Without this, SQLite counts a project's active runs by reading all of its runs.
CREATE INDEX runs_active_by_project ON runs (project, owner) WHERE phase = 'active';
