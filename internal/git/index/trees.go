package index

import (
	"bytes"
	"encoding/hex"
	"sort"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// WriteTree returns the id that git write-tree would, and the trees that the repository may lack for it:
// those that neither git nor an earlier call has made. Entries that are in conflict, or only meant to be
// added, are in none.
func (x *Index) WriteTree() (id string, made []git.Object) {
	x.addTree(&made, "", x.Entries)
	return hex.EncodeToString(x.trees[""]), made
}

// addTree makes the tree of the first entries, those below dir, and returns the others. The order of an
// index is that of a tree, where a directory sorts as if a slash followed it.
func (x *Index) addTree(made *[]git.Object, dir string, entries []Entry) []Entry {
	if x.knownTrees()[dir] != nil {
		return entries[sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(entries[i].Path, dir) }):]
	}
	content := make([]byte, 0, 2<<10) // Room for most directories.
	for len(entries) > 0 && strings.HasPrefix(entries[0].Path, dir) {
		e := &entries[0]
		if e.flags&stageMask != 0 || e.more&intentToAdd != 0 || len(e.Path) > lengthMask {
			entries = entries[1:]
			continue
		}
		name, _, nested := strings.Cut(e.Path[len(dir):], "/")
		mode, id := e.Mode, e.ID
		if nested {
			inner := e.Path[:len(dir)+len(name)+1]
			entries = x.addTree(made, inner, entries)
			mode, id = directory, x.trees[inner]
		} else {
			entries = entries[1:]
		}
		content = strconv.AppendUint(content, uint64(mode), 8)
		content = append(content, ' ')
		content = append(content, name...)
		content = append(content, 0)
		content = append(content, id...)
	}
	tree := x.Format.Object("tree", content)
	*made = append(*made, tree)
	x.trees[dir], _ = hex.DecodeString(tree.ID)
	return entries
}

// forgetTrees drops the ids of the directories above a path.
func (x *Index) forgetTrees(path string) {
	known := x.knownTrees()
	x.treeCache = nil
	delete(known, "")
	for i := range len(path) {
		if path[i] == '/' {
			delete(known, path[:i+1])
		}
	}
}

// knownTrees starts with the ids that git has cached, so that a commit hashes only the directories that
// changed. It stops at whatever it cannot read, since the rest can be worked out.
func (x *Index) knownTrees() map[string][]byte {
	if x.trees != nil {
		return x.trees
	}
	x.trees = map[string][]byte{}
	type parent struct {
		dir     string
		awaited int // Subdirectories.
	}
	parents := []parent{{"", 1}}
	// A record is a name, a NUL, a count of entries, a space, a count of subdirectories, a newline and an id.
	// Those of its subdirectories follow. One that is out of date counts -1 entries, and has no id.
	for data, names := x.treeCache[min(len(x.treeCache), 8):], 0; len(data) > 0 && len(parents) > 0 && names < maxNames; {
		name, rest, _ := bytes.Cut(data, []byte{0})
		counts, rest, _ := bytes.Cut(rest, []byte("\n"))
		entries, subdirectories, _ := strings.Cut(string(counts), " ")
		awaited, err := strconv.Atoi(subdirectories)
		current := !strings.HasPrefix(entries, "-")
		if err != nil || current && len(rest) < int(x.Format) {
			break
		}
		above := &parents[len(parents)-1]
		dir := strings.TrimPrefix(above.dir+string(name)+"/", "/")
		if current {
			x.trees[dir], rest = rest[:x.Format], rest[x.Format:]
		}
		above.awaited--
		data, names, parents = rest, names+len(dir), append(parents, parent{dir, awaited})
		for len(parents) > 0 && parents[len(parents)-1].awaited <= 0 {
			parents = parents[:len(parents)-1]
		}
	}
	return x.trees
}
