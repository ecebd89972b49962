package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// MaxPath is the longest path that other programs, git among them, can use.
const MaxPath = 4096

// TooLong is the error for a path that is longer than MaxPath.
func TooLong(name string) error {
	return fmt.Errorf("the path %.100q… is longer than %d bytes", name, MaxPath)
}

// Clean returns name as a path below a root, or as ".".
func Clean(name string) (string, error) {
	cleaned := path.Clean(name)
	if name == "" || path.IsAbs(cleaned) || strings.HasPrefix(cleaned+"/", "../") || strings.Contains(cleaned, "\x00") {
		return "", fmt.Errorf("%q is not a path inside the root", name)
	}
	return cleaned, nil
}

// IsGone reports whether err says that a path is missing, or that its parent is no longer a directory.
func IsGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// IgnoreGone returns err, unless it IsGone.
func IgnoreGone(err error) error {
	if IsGone(err) {
		return nil
	}
	return err
}
