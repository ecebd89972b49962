package source

import (
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
)

// settle dates a fresh checkout's files an hour back, and records them so in its index.
//
// Git rereads every file that is no older than the index, on every status; dating the index forward
// instead would hide an edit made within the second. The index is edited as data because git would
// hash everything again, and would then see that an LFS file is not its pointer.
func settle(repo git.Repo, hashSize int, from *advanced) error {
	file := filepath.Join(repo.GitDir, "index")
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	x, err := index.Parse(data, git.Format(hashSize))
	if err != nil {
		return err
	}
	past := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i := range x.Entries {
		e := &x.Entries[i]
		if !e.CheckedOut() {
			continue
		}
		full := filepath.Join(repo.WorkTree, e.Path) // Git made each of its directories, and nothing else has run here.
		info, err := os.Lstat(full)
		if err != nil {
			return err
		}
		date := from.date(e.Path, past)
		if !info.Mode().IsRegular() || date.IsZero() {
			date = info.ModTime()
		} else if err := os.Chtimes(full, date, date); err != nil {
			return err
		}
		e.Date(date, info.Size())
	}
	return os.WriteFile(file, x.Bytes(), 0o644)
}
