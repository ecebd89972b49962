package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// copyBatch keeps a statement below both databases' limits on parameters.
const copyBatch = 500

// CopyTo replaces all that another database holds with what this one holds at one moment, in one
// transaction. One of the two is SQLite. If there is a guard, it runs first in that transaction, while no
// run can be admitted.
func (s *Store) CopyTo(ctx context.Context, to *Store, guard func(Queries) error) error {
	lister := s
	if s.writing == nil {
		lister = to
	}
	// A table is made after those that it refers to.
	tables, err := query(ctx, lister.Queries, plain[string], `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%' ORDER BY rowid`)
	if err != nil {
		return err
	}
	from, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return failure("begin transaction", err)
	}
	defer func() { _ = from.Rollback() }()
	return to.Transact(ctx, func(q Queries) error {
		if guard != nil {
			if err := q.LockQueue(ctx); err != nil {
				return err
			}
			if err := guard(q); err != nil {
				return err
			}
		}
		for _, table := range slices.Backward(tables) {
			if err := q.exec(ctx, `DELETE FROM `+quoted(table)); err != nil {
				return err
			}
		}
		for _, table := range tables {
			if err := copyTable(ctx, from, q, quoted(table)); err != nil {
				return fmt.Errorf("copy the table %s: %w", table, err)
			}
		}
		return nil
	})
}

// quoted keeps a name from a backup's file a name.
func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func copyTable(ctx context.Context, from *sql.Tx, to Queries, table string) error {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	var args []any
	var tuples []string
	size := 0
	flush := func() (err error) {
		if len(tuples) > 0 {
			err = to.exec(ctx, `INSERT INTO `+table+` VALUES `+strings.Join(tuples, ", "), args...)
		}
		args, tuples, size = nil, nil, 0
		return err
	}
	for rows.Next() {
		values, marks := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		if err := rows.Scan(values...); err != nil {
			return err
		}
		for i, v := range values {
			text, _ := (*v.(*any)).(string)
			args, size = append(args, *v.(*any)), size+len(text)
			marks[i] = fmt.Sprintf("$%d", len(args))
		}
		tuples = append(tuples, "("+strings.Join(marks, ", ")+")")
		if len(args) >= copyBatch || size > 4<<20 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return flush()
}

// Detach makes a copy independent of the processes that use the original. Runs that commands are still
// carrying out stay with those commands, and messages that were not yet sent are sent again when overdue.
func (s *Store) Detach(ctx context.Context) error {
	return s.Transact(ctx, func(q Queries) error {
		if err := q.exec(ctx, `DELETE FROM runs WHERE phase <> 'final' AND owner <> $1`, ServerOwner); err != nil {
			return err
		}
		if err := q.exec(ctx, `DELETE FROM outbox`); err != nil {
			return err
		}
		return q.exec(ctx, `UPDATE projects SET queued = (SELECT COUNT(*) FROM runs WHERE phase = 'queued' AND project = name)`)
	})
}

// Unused reports whether nobody has run or stored anything here. Tokens and the installation's identity do not count.
func (q Queries) Unused(ctx context.Context) (bool, error) {
	rows, err := query(ctx, q, plain[int], `SELECT 1 WHERE EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM objects WHERE kind <> $1)`, string(installations))
	return len(rows) == 0, err
}
