package index

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/drydock/drydock/pkg/git"
)

// Trees returns the trees that git write-tree would make, the top one last. Entries that are in
// conflict, or only meant to be added, are in none.
func (x *Index) Trees() []git.Object {
	var trees []git.Object
	x.addTree(&trees, "", x.Entries)
	return trees
}

// addTree adds the tree of the first entries, those below dir, and returns the others. The order of an
// index is that of a tree, where a directory sorts as if a slash followed it.
func (x *Index) addTree(trees *[]git.Object, dir string, entries []Entry) []Entry {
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
			entries = x.addTree(trees, e.Path[:len(dir)+len(name)+1], entries)
			mode = directory
			id, _ = hex.DecodeString((*trees)[len(*trees)-1].ID)
		} else {
			entries = entries[1:]
		}
		content = strconv.AppendUint(content, uint64(mode), 8)
		content = append(content, ' ')
		content = append(content, name...)
		content = append(content, 0)
		content = append(content, id...)
	}
	*trees = append(*trees, x.Format.Object("tree", content))
	return entries
}
