// Package store is the database: the truth about runs, and what projects keep by name.
//
// Every query is a method of Queries, which runs either on its own (Store) or inside a transaction
// (Transact). Any number of processes may have one SQLite file open.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.
)

//go:embed migrations
var migrations embed.FS

// Store is an open database.
type Store struct {
	Queries
	db *sql.DB
	// writing makes this process's transactions take turns here, where the wait is short, and not
	// in SQLite, which sleeps and tries again.
	writing chan struct{}
}

// Queries reads and writes, in a transaction or outside one.
type Queries struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

// OpenSQLite opens the database at an absolute path, creating or upgrading it as needed.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// Switching a new file to WAL, and migrating it, cannot wait for another process as queries do.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock database: %w", err)
	}
	defer lock.Close()
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {"busy_timeout(60000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "secure_delete(FAST)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, fmt.Errorf("open database: %w", err)
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, err), db.Close())
	}
	return &Store{Queries: Queries{db}, db: db, writing: make(chan struct{}, 1)}, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	switch {
	case err != nil || current == target:
		return err
	case current > target:
		return fmt.Errorf("a newer Drydock wrote it (format %d, and this one reads up to %d); upgrade Drydock", current, target)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.db.PingContext(ctx) }

// Transact runs f in a transaction, which is committed unless f returns an error.
func (s *Store) Transact(ctx context.Context, f func(Queries) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after Commit.
	if err := f(Queries{tx}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("commit transaction: %w", err)
	}
	return nil
}

// exec returns how many rows the statement changed.
func (q Queries) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := q.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, fmt.Errorf("write database: %w", err)
	}
	return result.RowsAffected()
}

// query returns one T for each row. columns says where in a T each column goes.
func query[T any](ctx context.Context, q Queries, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := q.db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, fmt.Errorf("read database: %w", err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, fmt.Errorf("read database: %w", err)
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// first returns the only row of a query, or missing if there is none.
func first[T any](rows []T, err, missing error) (T, error) {
	var zero T
	switch {
	case err != nil:
		return zero, err
	case len(rows) == 0:
		return zero, missing
	}
	return rows[0], nil
}

func plain[T any](v *T) []any   { return []any{v} }
func decoded[T any](v *T) []any { return []any{document{v}} }

// document scans a JSON column into what it points to.
type document struct{ into any }

func (d document) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), d.into)
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err)) // Only plain data is stored.
	}
	return string(data)
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
