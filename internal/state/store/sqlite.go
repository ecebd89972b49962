package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.

	"github.com/drydock/drydock/internal/base/dirlock"
)

// OpenSQLite opens the database at an absolute path, creating or upgrading it as needed.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// Switching a new file to WAL, and migrating it, cannot wait for another process as queries do.
	lock, err := dirlock.CreateFile(ctx, path+".lock")
	if err != nil {
		return nil, fmt.Errorf("lock database: %w", err)
	}
	defer dirlock.Release(lock) //nolint:errcheck // The database is open, or its own error matters more.
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {"busy_timeout(60000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "secure_delete(FAST)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, fmt.Errorf("open database: %w", err)
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	if err := migrate(ctx, goose.DialectSQLite3, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, err), db.Close())
	}
	return &Store{Queries: Queries{db: db}, db: db, writing: make(chan struct{}, 1)}, nil
}
