package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/pressly/goose/v3"
)

// maxSearchable keeps a row of the index within what Postgres allows.
const maxSearchable = 1000

// searchable is what the column words holds. Go folds the letter case, since SQLite does so only for ASCII.
func searchable(texts ...string) string {
	words := strings.ToLower(strings.ReplaceAll(strings.Join(texts, "\n"), "\x00", ""))
	return strings.ToValidUTF8(words[:min(len(words), maxSearchable)], "")
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// containing is the LIKE pattern for a word, taken as text.
func containing(word string) string { return "%" + likeEscapes.Replace(searchable(word)) + "%" }

// searchableRuns is the migration that adds that column, and fills it.
func searchableRuns() *goose.Migration {
	return goose.NewGoMigration(5, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		q := Queries{db: tx}
		if err := q.exec(ctx, `ALTER TABLE runs ADD COLUMN words TEXT NOT NULL DEFAULT ''`); err != nil {
			return err
		}
		if err := fillWords(ctx, q); err != nil {
			return err
		}
		// With the words in it, a search reads no run that does not match.
		return q.exec(ctx, `CREATE INDEX runs_by_words ON runs (project, id, words)`)
	}}, nil)
}

func fillWords(ctx context.Context, q Queries) error {
	type row struct{ id, state string }
	for after := ""; ; {
		rows, err := query(ctx, q, func(r *row) []any { return []any{&r.id, &r.state} }, `SELECT id, state FROM runs WHERE id > $1 ORDER BY id LIMIT 500`, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			var state struct {
				Run struct{ Title, Agent, Source string }
			}
			_ = json.Unmarshal([]byte(r.state), &state) // A damaged run has no words, and must not keep the others from opening.
			if err := q.exec(ctx, `UPDATE runs SET words = $2 WHERE id = $1`, r.id, searchable(state.Run.Title, state.Run.Agent, state.Run.Source)); err != nil {
				return err
			}
			after = r.id
		}
	}
}
