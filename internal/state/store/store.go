// Package store is the database: the truth about runs, and what projects keep by name.
//
// Every query is a method of Queries, which runs either on its own (Store) or inside a transaction
// (Transact). One set of queries serves SQLite and Postgres, and any number of processes may have either open.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// Store is an open database.
type Store struct {
	Queries
	db *sql.DB
	// writing makes this process's transactions take turns here, where the wait is short, and not
	// in SQLite, which sleeps and tries again. It is nil for Postgres.
	writing chan struct{}
}

// Queries reads and writes, in a transaction or outside one.
type Queries struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	forUpdate string // What makes a SELECT hold its rows, where the transaction does not hold everything.
}

// migrate brings a database to this version's format. The caller keeps other processes from doing so too.
func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithGoMigrations(relativeDirs(), searchableRuns()))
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

// Transact runs f in a transaction, which is committed unless f returns an error. Such transactions
// take turns, so what f has read stays true.
func (s *Store) Transact(ctx context.Context, f func(Queries) error) error {
	return s.TransactOn(ctx, "", f)
}

// TransactOn is Transact, taking turns only with the transactions on the same topic.
func (s *Store) TransactOn(ctx context.Context, topic string, f func(Queries) error) error {
	return s.TransactRuns(ctx, func(q Queries) error {
		if q.forUpdate != "" {
			if err := q.exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, turnLocks, int32(crc32.ChecksumIEEE([]byte(topic)))); err != nil {
				return err
			}
		}
		return f(q)
	})
}

// TransactRuns is Transact for the scheduler, whose transactions go side by side. Each holds only the
// runs that it has read, and the queue once it calls LockQueue. f may be run again.
func (s *Store) TransactRuns(ctx context.Context, f func(Queries) error) error {
	if s.writing == nil {
		for {
			if err := s.once(ctx, " FOR UPDATE", f); !deadlocked(err) {
				return err
			}
		}
	}
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return s.once(ctx, "", f)
}

func (s *Store) once(ctx context.Context, forUpdate string, f func(Queries) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return failure("begin transaction", err)
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after Commit.
	if err := f(Queries{tx, forUpdate}); err != nil {
		return err
	}
	return failure("commit transaction", tx.Commit())
}

func (q Queries) exec(ctx context.Context, statement string, args ...any) error {
	_, err := q.db.ExecContext(ctx, statement, args...)
	return failure("write database", err)
}

// execOn is exec for a statement about one row. It returns missing if there is none.
func (q Queries) execOn(ctx context.Context, missing error, statement string, args ...any) error {
	n, err := q.execCounting(ctx, statement, args...)
	if err == nil && n == 0 {
		return missing
	}
	return err
}

// execCounting returns how many rows the statement changed.
func (q Queries) execCounting(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := q.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, failure("write database", err)
	}
	return result.RowsAffected()
}

// query returns one T for each row. columns says where in a T each column goes.
func query[T any](ctx context.Context, q Queries, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := q.db.QueryContext(ctx, statement, args...)
	if unstorable(err) { // No row can have such text.
		return []T{}, nil
	} else if err != nil {
		return nil, failure("read database", err)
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
	return all, failure("read database", rows.Err())
}

// one is query for a single row. It returns missing if there is none.
func one[T any](ctx context.Context, q Queries, missing error, columns func(*T) []any, statement string, args ...any) (none T, _ error) {
	rows, err := query(ctx, q, columns, statement, args...)
	if err != nil || len(rows) == 0 {
		return none, cmp.Or(err, missing)
	}
	return rows[0], nil
}

func plain[T any](v *T) []any   { return []any{v} }
func decoded[T any](v *T) []any { return []any{document{v}} }

// ErrUnreadable is returned, wrapped, for a row whose JSON is not what was stored.
var ErrUnreadable = errors.New("a stored document cannot be read")

// document scans a JSON column into what it points to.
type document struct{ into any }

func (d document) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text.String), d.into); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return nil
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
