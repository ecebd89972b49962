package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

const importRef = "refs/heads/import"

// importer streams files into a repository, byte for byte, as one commit that depends on nothing else.
type importer struct {
	out   *bufio.Writer
	marks int
	// files may be edited until the import ends.
	files map[string]imported
}

type imported struct {
	mode string
	mark int
	size int64
}

// importFiles commits what fill adds, as importRef.
func importFiles(ctx context.Context, repo git.Repo, fill func(*importer) error) (commit string, err error) {
	if err := importAs(ctx, repo, importRef, "Import the source\n", 1, fill); err != nil {
		return "", err
	}
	return repo.Line(ctx, "rev-parse", importRef)
}

// importAs commits what fill adds on a ref, with a message, at one of zlib's levels of compression.
func importAs(ctx context.Context, repo git.Repo, ref, message string, compression int, fill func(*importer) error) error {
	return converse(ctx, repo, func(in io.Writer, _ *bufio.Reader) error {
		im := &importer{out: bufio.NewWriterSize(in, 64<<10), files: map[string]imported{}}
		if err := fill(im); err != nil {
			return err
		}
		fmt.Fprintf(im.out, "commit %s\ncommitter %s 946684800 +0000\ndata %d\n%s", ref, git.Identity, len(message), message)
		for _, path := range slices.Sorted(maps.Keys(im.files)) {
			fmt.Fprintf(im.out, "M %s :%d %s\n", im.files[path].mode, im.files[path].mark, change.Quote(path))
		}
		fmt.Fprint(im.out, "\ndone\n")
		return im.out.Flush()
	}, "-c", "fastimport.unpackLimit=0", "-c", fmt.Sprint("pack.compression=", compression), "-c", "core.logAllRefUpdates=false",
		"fast-import", "--quiet", "--done", "--force", "--depth=0", "--big-file-threshold=8m")
}

// add takes size bytes from content. A later file replaces an earlier one of the same path.
func (im *importer) add(path, mode string, size int64, content io.Reader) error {
	im.marks++
	im.files[path] = imported{mode, im.marks, size}
	fmt.Fprintf(im.out, "blob\nmark :%d\ndata %d\n", im.marks, size)
	// Hiding ReadFrom keeps small files in the buffer, rather than in a write each.
	if _, err := io.CopyN(struct{ io.Writer }{im.out}, content, size); err != nil {
		return err
	}
	return im.out.WriteByte('\n')
}
