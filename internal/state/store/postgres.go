package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/drydock/drydock/pkg/problem"
)

// Postgres's advisory locks are numbers. These spell "drydock" and "dry".
const (
	migrationLock int64 = 0x647279646f636b
	turnLocks     int32 = 0x647279
)

const maxConnections = 16

// ErrBadURL is returned for a URL that names no Postgres database. It never quotes the URL, which holds a password.
var ErrBadURL = errors.New("write it like postgres://user:password@host:5432/drydock, with special characters in the password percent-encoded")

// OpenPostgres opens a database, creating or upgrading its tables as needed.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, ErrBadURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// Without this, a replica that froze in a transaction would hold the queue for ever.
		_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '10s'`)
		return err
	}))
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := migrateInTurn(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("open database: %w", err), db.Close())
	}
	return &Store{Queries: Queries{db: db}, db: db}, nil
}

func migrateInTurn(ctx context.Context, db *sql.DB) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return err
	}
	err = migrate(ctx, goose.DialectPostgres, db)
	_, unlockErr := conn.ExecContext(ctx, `SELECT pg_advisory_unlock($1)`, migrationLock)
	return cmp.Or(err, unlockErr)
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func deadlocked(err error) bool { return sqlState(err) == "40P01" }

// unstorable reports whether a statement had text with a NUL, or that is not UTF-8.
func unstorable(err error) bool { return sqlState(err) == "22021" }

// unreachable reports whether Postgres is down, starting, full or cut off, so that a later try may work.
func unreachable(err error) bool {
	if state := sqlState(err); state != "" {
		return state[:2] == "08" || state[:2] == "53" || state[:3] == "57P" || state == "25P03" || state == "25006"
	}
	_, broken := errors.AsType[*net.OpError](err)
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	return broken || refused || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// failure says what was being done, and tells callers whether to try again.
func failure(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case unstorable(err):
		return problem.New(http.StatusUnprocessableEntity, "the text holds a NUL character, or is not UTF-8; remove that")
	case unreachable(err):
		slog.Debug("the database is not answering", "error", err) // The cause names hosts and users.
		return problem.New(http.StatusServiceUnavailable, "%s: the database is not answering; try again", doing)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
