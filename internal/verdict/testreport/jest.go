package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	jestFile   = lazyregexp.New(`^ ?(?:PASS|FAIL) +(\S.*?)(?: \([\d.]+ m?s.*\))?$`)
	jestResult = lazyregexp.New(`^(✓|✕|○ skipped|✎ todo) (.*?)(?: \([\d.]+ m?s\))?$`)
	jestWords  = map[string]Status{"passed": Passed, "failed": Failed, "skipped": Skipped, "todo": Skipped}
	jestMarks  = map[string]Status{"✓": Passed, "✕": Failed, "○ skipped": Skipped, "✎ todo": Skipped}
)

// jest reads Jest, which lists the tests that pass only with --verbose or for a single file.
type jest struct {
	batch
	file    string
	listing bool // In the list of a file's tests, which ends at an empty line.
	groups  []string
}

func (j *jest) line(r *Report, line string) {
	text, indent := unindent(line)
	switch {
	case indent <= 1 && hasAnyPrefix(text, "PASS ", "FAIL ") && jestFile().MatchString(line):
		j.file, j.listing, j.groups, j.current = cleanName(jestFile().FindStringSubmatch(line)[1]), true, nil, nil
	case strings.HasPrefix(line, "Tests: ") && strings.HasSuffix(line, " total"):
		j.settle(r, totals(line, jestWords))
		*j = jest{}
	case j.file == "":
	case strings.HasPrefix(line, "  ● "):
		j.failure(strings.TrimPrefix(line, "  ● "))
	case j.listing && indent >= 2:
		j.groups = j.groups[:min(len(j.groups), indent/2-1, maxDepth)]
		if m := jestResult().FindStringSubmatch(text); m != nil {
			j.add(strings.Join(append(append([]string{j.file}, j.groups...), m[2]), " › "), jestMarks[m[1]])
		} else {
			j.groups = append(j.groups, cleanName(text))
		}
	case indent == 0 && text != "":
		j.listing, j.current = false, nil
	default:
		j.listing = false
		j.capture(line)
	}
}

func (j *jest) failure(title string) {
	j.listing = false
	switch title {
	case "Console":
		j.current = nil
		return
	case "Test suite failed to run":
		j.current = j.set(j.file, Failed)
		j.current.Suite = true
	default:
		j.current = j.set(j.file+" › "+title, Failed)
	}
	j.forget(j.current) // A long run prints its failures twice.
}

func (*jest) end(*Report) {}
