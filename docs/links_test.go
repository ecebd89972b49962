// Package docs_test checks that whatever points into the manual points at something that exists.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	fencedBlock = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

	mention = regexp.MustCompile(`\b(docs/[\w/-]+\.(?:md|svg))`)
	// Tests also make up repositories with a docs directory, so only their comments and relative paths count.
	mentionInTest = regexp.MustCompile(`(?:// .*|\.\./)` + mention.String())
)

func TestLinksResolve(t *testing.T) {
	for _, page := range files(t, ".md") {
		prose := codeSpan.ReplaceAllString(withoutBlocks(t, page), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, match[1], target)
			}
		}
	}
}

func TestPagesNamedInSourceExist(t *testing.T) {
	for _, file := range files(t, ".go", ".yaml", ".yml") {
		pattern := mention
		if strings.HasSuffix(file, "_test.go") {
			pattern = mentionInTest
		}
		for _, match := range pattern.FindAllStringSubmatch(read(t, file), -1) {
			if _, err := fs.Stat(repository, match[1]); err != nil {
				t.Errorf("%s names %s: %v", file, match[1], err)
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(withoutBlocks(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func files(t *testing.T, extensions ...string) (names []string) {
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if slices.Contains(extensions, path.Ext(name)) {
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files of type %s: %v", len(names), extensions, err)
	}
	return names
}

func withoutBlocks(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, name string) string {
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
