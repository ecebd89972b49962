package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/drydock/drydock/internal/base/tree"
)

// relativeDirs is the migration that takes the data directory's path out of each workspace's record.
// It reads only the fields that it needs, so that it stays as it is when the types change.
func relativeDirs() *goose.Migration {
	return goose.NewGoMigration(4, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		return makeDirsRelative(ctx, Queries{db: tx})
	}}, nil)
}

func makeDirsRelative(ctx context.Context, q Queries) error {
	const workspaces Kind[map[string]json.RawMessage] = "workspace"
	const providers Kind[struct{ RootPath string }] = "provider"
	added, err := providers.Everywhere(ctx, q)
	if err != nil {
		return err
	}
	var roots []string
	for _, p := range added {
		if p.Value.RootPath != "" {
			roots = append(roots, p.Value.RootPath)
		}
	}
	records, err := workspaces.Everywhere(ctx, q)
	if err != nil {
		return err
	}
	for _, w := range records {
		var dir, provider string
		_ = json.Unmarshal(w.Value["dir"], &dir) // What is missing stays empty.
		_ = json.Unmarshal(w.Value["provider"], &provider)
		w.Value["dir"] = json.RawMessage(encode(relativeDir(dir, provider, roots)))
		if err := workspaces.Put(ctx, q, w.Project, w.Name, w.Value); err != nil {
			return err
		}
	}
	return nil
}

// relativeDir leaves a path that is below a provider's own root as it is. The data directory may have been
// moved or copied since the path was stored.
func relativeDir(dir, provider string, roots []string) string {
	const inData = "/data/workspaces/"
	at := strings.LastIndex(dir, inData)
	if at < 0 {
		return dir
	}
	inRoot := slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(dir, root+"/") })
	inFormerRoot := tree.Exists(dir) && !tree.Exists(filepath.Join(dir[:at], "data", "processes"))
	if provider != "local" && (inRoot || inFormerRoot) {
		return dir
	}
	return dir[at+len(inData):]
}
