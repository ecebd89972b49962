package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

const originRefs = "refs/remotes/origin/"

// describe writes all of a new repository that is not an object.
func describe(ctx context.Context, repo git.Repo, p part, h history, found survey) error {
	files := map[string]string{"HEAD": p.commit + "\n"}
	names := map[string]string{}
	if p.branch != "" {
		files["HEAD"], names["refs/heads/"+p.branch] = "ref: refs/heads/"+p.branch+"\n", p.commit
	}
	for name, id := range h.Tags {
		names["refs/tags/"+name] = id
	}
	var remote origin
	if p.nesting == 0 {
		remote = h.pushed(p.branch, p.commit)
	}
	for name, id := range remote.Branches {
		names[originRefs+name] = id
	}
	if remote.Branches[remote.Default] != "" {
		files[originRefs+"HEAD"] = "ref: " + originRefs + remote.Default + "\n"
	}
	if len(h.Shallow) > 0 {
		files["shallow"] = strings.Join(h.Shallow, "\n") + "\n"
	}
	if p.verbatim {
		files["info/attributes"] = noConversion
	}
	if len(p.exclude) > 0 {
		files["info/exclude"] = strings.Join(p.exclude, "\n") + "\n"
	}
	config, err := os.ReadFile(filepath.Join(repo.GitDir, "config"))
	if err != nil {
		return err
	}
	files["config"] = string(config) + remoteConfig(p, remote)
	if len(p.sparse) > 0 {
		files["info/sparse-checkout"] = p.sparse.patterns()
		files["config"] += "[core]\n\tsparseCheckout = true\n\tsparseCheckoutCone = true\n"
	}
	if len(found.gitlinks) > 0 {
		files["config"] += "[submodule]\n\tactive = .\n"
	}
	for name, content := range files {
		file := filepath.Join(repo.GitDir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return createRefs(ctx, repo, names)
}

var configQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// remoteConfig defines origin. A repository that has none on the network is its own, in such a way that
// a fetch succeeds and moves nothing. Files that never were a repository get no remote.
func remoteConfig(p part, remote origin) string {
	url, branches := ".", originRefs
	if p.remote != nil {
		url, branches = p.remote.address.String(), "refs/heads/"
	} else if p.verbatim || p.nesting > 0 {
		return ""
	}
	config := fmt.Sprintf("[remote \"origin\"]\n\turl = \"%s\"\n\tfetch = +%s*:%s*\n", configQuoter.Replace(url), branches, originRefs)
	if remote.Branches[p.branch] != "" {
		config += fmt.Sprintf("[branch \"%[1]s\"]\n\tremote = origin\n\tmerge = \"%[2]s%[1]s\"\n", configQuoter.Replace(p.branch), branches)
	}
	return config
}

func createRefs(ctx context.Context, repo git.Repo, ids map[string]string) error {
	var commands []string
	for name, id := range ids {
		commands = append(commands, "create "+name, id)
	}
	return repo.Run(ctx, terminated(commands, "\x00"), nil, "-c", "core.logAllRefUpdates=false", "update-ref", "-z", "--stdin")
}
