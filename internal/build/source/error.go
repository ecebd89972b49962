package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/git"
)

// Error is a fault in the order, which trying again will not cure.
type Error struct {
	Field   string // as in the order, such as workspaceSource.branch
	Message string // what is wrong, and the fix
}

func (e *Error) Error() string { return e.Field + ": " + e.Message }

func fault(field, format string, args ...any) *Error {
	return &Error{Field: "workspaceSource." + field, Message: fmt.Sprintf(format, args...)}
}

const diskField = "limits.disk"

func isTooLarge(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Field == diskField
}

func tooLarge(maxBytes int64) *Error {
	return &Error{Field: diskField, Message: fmt.Sprintf("the source takes more than %s; raise the limit, or use less of the source", humanize.IBytes(uint64(maxBytes)))}
}

// explain turns a lasting failure of a remote into an *Error with its fix.
func (j *job) explain(field string, what any, err error) error {
	if isStall(err) {
		return stalled(field, what, err)
	}
	e, ok := errors.AsType[*git.RemoteError](err)
	if !ok {
		if _, ours := errors.AsType[*Error](err); ours || err == nil {
			return err
		}
		return fmt.Errorf("fetch %s: %w", what, err)
	}
	said := strings.Join(strings.Fields(err.Error()), " ")
	switch {
	case e.Fault == git.Denied && j.Personal && field == "repository":
		return fault(field, "%s refused access; set up a credential helper or ssh agent so that `git ls-remote` works on it without a prompt (%s)", what, said)
	case e.Fault == git.Denied:
		return fault(field, "%s refused access; it needs a credential that may read it (%s)", what, said)
	case e.Fault == git.NotFound:
		return fault(field, "%s was not found; check the address, and that your credentials may see it (%s)", what, said)
	case e.Fault == git.Untrusted:
		return fault(field, "%s is not trusted; add its CA to SSL_CERT_FILE, or its host key to known_hosts (%s)", what, said)
	}
	return fault(field, "%s", said)
}

// nearest lists the few names most like want.
func nearest(want string, names []string) string {
	distance := make(map[string]int, len(names))
	for _, name := range names {
		distance[name] = levenshtein.ComputeDistance(strings.ToLower(want), strings.ToLower(name))
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	return strings.Join(names[:min(3, len(names))], ", ")
}

// budget is the disk that a source may still take.
type budget struct{ limit, used int64 }

// spend counts one file. Even an empty one costs a block, which bounds their number too.
func (b *budget) spend(size int64) error {
	if size = max(size, 4096); b.limit > 0 && size > b.limit-b.used {
		return tooLarge(b.limit)
	}
	b.used += size
	return nil
}
