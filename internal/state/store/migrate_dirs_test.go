package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheDataDirectorysPathLeavesARecord(t *testing.T) {
	disk := t.TempDir()
	for _, dir := range []string{"home/data/processes", "home/data/workspaces/ws_1", "former/data/workspaces/ws_1"} {
		must(t, os.MkdirAll(filepath.Join(disk, dir), 0o700))
	}
	cases := []struct{ why, provider, dir, want string }{
		{"moved", "local", "/gone/data/workspaces/ws_1", "ws_1"},
		{"a base path", "local", "/data/workspaces/me/data/workspaces/team/ws_1", "team/ws_1"},
		{"a container's history, copied", "engine", disk + "/home/data/workspaces/ws_1", "ws_1"},
		{"a container's history, moved", "engine", "/gone/data/workspaces/ws_1", "ws_1"},
		{"another disk", "big", "/mnt/big/ws_1", "/mnt/big/ws_1"},
		{"a root that looks like ours, not mounted now", "big", "/mnt/data/workspaces/ws_1", "/mnt/data/workspaces/ws_1"},
		{"a root that the provider had before", "big", disk + "/former/data/workspaces/ws_1", disk + "/former/data/workspaces/ws_1"},
	}
	const workspaces, providers Kind[map[string]string] = "workspace", "provider"
	for name, open := range map[string]func(*testing.T) *Store{"sqlite": sqlite, "postgres": postgres} {
		t.Run(name, func(t *testing.T) {
			ctx, q := t.Context(), open(t).Queries
			must(t, providers.Put(ctx, q, "default", "big", map[string]string{"rootPath": "/mnt/data/workspaces"}))
			for _, c := range cases {
				must(t, workspaces.Put(ctx, q, "default", c.why, map[string]string{"dir": c.dir, "provider": c.provider, "name": "kept"}))
			}
			must(t, makeDirsRelative(ctx, q))
			for _, c := range cases {
				if got, err := workspaces.Get(ctx, q, "default", c.why); err != nil || got["dir"] != c.want || got["name"] != "kept" {
					t.Errorf("%s: got %v (%v), want %s", c.why, got, err, c.want)
				}
			}
		})
	}
}
