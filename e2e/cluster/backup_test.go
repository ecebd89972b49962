package cluster_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/pkg/run"
)

func TestAnInstallationMovesToPostgresAndS3AndBack(t *testing.T) {
	t.Parallel()
	laptop, repo, files := NewUser(t), Repo(t, Files{"file": "one\n", ".gitignore": "ignored\n"}), t.TempDir()
	if r := laptop.Pipe("a secret value", "secret", "set", "TOKEN"); r.Code != 0 {
		t.Fatal(r)
	}
	usesSecret := Script(repo, `test ${#TOKEN} = 14 && echo two >>file`, Order{"secrets": []Order{{"name": "TOKEN", "env": "TOKEN"}}})
	first := laptop.Run(usesSecret).Want(run.Passed, "")
	laptop.Must("workspace", "create", "--source", repo, "--name", "w")
	laptop.Must("workspace", "exec", "w", "--", "sh", "-c", "echo laptop >>file; echo kept >ignored; echo home >~/note")
	artifacts := first.Files()
	isWhole := func(u *User, lines string) {
		t.Helper()
		out := t.TempDir()
		if u.Must("show", first.ID, "--out", out); JSON(ReadTree(t, out)) != JSON(artifacts) {
			t.Errorf("the run's artifacts are now %v", ReadTree(t, out))
		}
		Contains(t, u.Must("verify", first.ID), "passed")
		u.Run(usesSecret).Want(run.Passed, "")
		if got := u.Must("workspace", "exec", "w", "--", "sh", "-c", "cat file ignored ~/note"); got != lines+"kept\nhome\n" {
			t.Errorf("the workspace has %q", got)
		}
		Contains(t, u.Must("workspace", "log", "w"), "echo laptop")
	}
	one, two := filepath.Join(files, "one"), filepath.Join(files, "two")
	laptop.Must("backup", one)
	if r := laptop.Drydock("restore", one); r.Code != 2 || !strings.Contains(r.Stderr, "already has runs") {
		t.Errorf("a restore over data: %v", r)
	}
	laptop.Must("workspace", "suspend", "w")
	AwaitKeeper(laptop)

	early := NewUser(t)
	running := early.Serve()
	Contains(t, early.Drydock("restore", one).Stderr, "stop it, restore")
	running.Stop(syscall.SIGTERM)
	early.Must("restore", one)

	host := NewUser(t)
	host.Env = []string{"DRYDOCK_DATABASE_URL=" + backing.Postgres(t).URL, "DRYDOCK_BLOB_URL=" + backing.MinIO(t).URL}
	whole, _ := os.ReadFile(one)
	for text, want := range map[string]string{string(whole[:len(whole)-9]): "cut short", "no backup": "not a backup"} {
		if r := host.Pipe(text, "restore", "-"); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("want %q: %v", want, r)
		}
	}
	host.Must("restore", one)
	remote := host.Serve().Remote(AdminToken)
	isWhole(remote, "one\nlaptop\n")
	remote.Must("workspace", "exec", "w", "--", "sh", "-c", "echo server >>file")
	host.Must("backup", two)

	back := NewUser(t)
	back.Must("restore", two)
	back.Must("gc", "--all")
	isWhole(back, "one\nlaptop\nserver\n")
	back.Must("workspace", "suspend", "w")
	back.Must("gc", "--all")
	isWhole(back, "one\nlaptop\nserver\n")
	back.Must("workspace", "delete", "w")
	AwaitKeeper(back)
}

func TestABackupKeepsFilesAsTheyAreAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	host, file := NewUser(t), filepath.Join(t.TempDir(), "backup")
	u := host.Serve().Remote(AdminToken)
	u.Must("workspace", "create", "--source", Repo(t, Files{"file": "one\n"}), "--name", "w")
	fragile := sh(u, makeFragile+"; head -c 8000000 /dev/urandom >~/bulk;"+showFragile)
	u.Must("workspace", "suspend", "w")
	blobs := JSON(ReadTree(t, host.Data("blobs")))

	for _, phase := range []string{"suspended", "running"} {
		// While nothing reads the backup, it stays in the middle of the workspace.
		backup := host.Command("backup", "-")
		stream, err := backup.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := backup.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := io.CopyN(io.Discard, stream, 1<<20); err != nil {
			t.Fatal(err)
		}
		call := u.Start("", "workspace", "exec", "w", "--", "touch", phase)
		if phase == "running" {
			call.Wait()
		}
		_, err = io.Copy(io.Discard, stream)
		if err := errors.Join(err, backup.Wait()); err != nil {
			t.Fatal(err)
		}
		if r := call.Wait(); r.Code != 0 {
			t.Errorf("a call during the backup of a %s workspace: %v", phase, r)
		}
		Contains(t, u.Must("workspace", "show", "w"), "running")
	}
	u.Must("workspace", "suspend", "w")
	host.Must("backup", file)
	Contains(t, u.Must("workspace", "show", "w"), "suspended")
	if JSON(ReadTree(t, host.Data("blobs"))) != blobs {
		t.Error("backups changed the blob store")
	}

	// The second is of a workspace that has not woken since its restore.
	between, last := NewUser(t), NewUser(t)
	between.Must("restore", file)
	between.Must("backup", file+"2")
	last.Must("restore", file+"2")
	if got := sh(last, showFragile); got != fragile {
		t.Errorf("it was\n%s\nand is\n%s", fragile, got)
	}
	last.Must("workspace", "delete", "w")
	AwaitKeeper(last)
}

// This backup's steps are each one blob, and have no times, links or modes of directories.
func TestAnOlderCheckpointOpensAndGoesOn(t *testing.T) {
	t.Parallel()
	host := NewUser(t)
	host.Env = []string{"DRYDOCK_BLOB_URL=" + backing.MinIO(t).URL}
	file, err := filepath.Abs("testdata/whole-steps.backup")
	if err != nil {
		t.Fatal(err)
	}
	host.Must("restore", file)
	u := host.Serve().Remote(AdminToken)
	sh(u, "seq 200000 >new")
	u.Must("workspace", "suspend", "w")
	if got := sh(u, "test ! -e old; test -d dir/empty; cat link ~/note; stat -c %a ~/note; tail -n 1 new"); got != "one\ntwo\nhome\n600\n200000\n" {
		t.Errorf("it has %q", got)
	}
}
