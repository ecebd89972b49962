package expected

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

var (
	colour = lazyregexp.New(`\x1b\[[\d;]*m`)
	// verboseResult is a line of pytest -v, which may end in its progress.
	verboseResult = lazyregexp.New(`^(.+?) (PASSED|XFAIL|FAILED|ERROR|SKIPPED)(?: \(.*\))?(?: +\[ *\d+%\])?$`)
	// pathParameter is a test whose parameter is an absolute path, of which some data sets keep only the last part.
	pathParameter = lazyregexp.New(`^(.*?)\[(/[^/*][^*]*)\]`)
	// qualified is a name as unittest has printed it since Python 3.11, with the method twice.
	qualified = lazyregexp.New(`^(\w+) \((.+)\.(\w+)\)$`)

	pytestStatus = map[string]testreport.Status{
		"PASSED": testreport.Passed, "XFAIL": testreport.Passed, "FAILED": testreport.Failed, "ERROR": testreport.Failed, "SKIPPED": testreport.Skipped,
	}
	sympyStatus  = map[string]testreport.Status{"ok": testreport.Passed, "F": testreport.Failed, "E": testreport.Failed}
	mouseButtons = strings.NewReplacer("MouseButton.LEFT", "1", "MouseButton.RIGHT", "3") // As Matplotlib's instances have them.
)

// readPytest reads the summary that -rA asks for, and the lines of -v.
func (l *Log) readPytest(line string) {
	word, name, _ := strings.Cut(line, " ")
	status := pytestStatus[word]
	inSummary := status != ""
	if !inSummary {
		match := verboseResult().FindStringSubmatch(line)
		if match == nil {
			return
		}
		name, status = match[1], pytestStatus[match[2]]
	}
	words := strings.Fields(name)
	if len(words) == 0 {
		return
	}
	whole := strings.Join(words, " ")
	withoutMessage, _, _ := strings.Cut(whole, " - ")
	names := []string{whole, withoutMessage, words[0], mouseButtons.Replace(words[0])}
	if match := pathParameter().FindStringSubmatch(words[0]); match != nil {
		names = append(names, match[1]+"[/"+path.Base(match[2])+"]")
	}
	if inSummary {
		for _, name := range names {
			if _, listed := l.results[name]; listed {
				l.summarised[name] = true
			}
		}
	} else if slices.ContainsFunc(names, func(name string) bool { return l.summarised[name] }) {
		return // Tests of pytest itself print whole sessions, with the same names again.
	}
	l.record(status, names...)
}

// readUnittest reads verbose output, which is Django's too. What a test prints comes between its name and its result.
func (l *Log) readUnittest(line string) {
	if strings.HasPrefix(line, "FAIL: ") || strings.HasPrefix(line, "ERROR: ") { // Also of a subtest, whose test has no other result.
		_, name, _ := strings.Cut(line, " ")
		l.record(testreport.Failed, unittestNames(name)...)
		return
	}
	result := line
	if name, _, begins := strings.Cut(line+" ", " ... "); begins {
		l.running = name
		if at := strings.LastIndex(line, " ... "); at >= 0 {
			name, result = line[:at], strings.TrimSpace(line[at+len(" ... "):])
			if unittestStatus(result) != "" { // A test with no result of its own leaves its name in front, and the data sets have kept both.
				l.running = name
			}
		}
	}
	if status := unittestStatus(result); status != "" && l.running != "" {
		l.record(status, unittestNames(l.running)...)
		l.running = ""
	}
}

func unittestStatus(result string) testreport.Status {
	switch {
	case result == "ok" || result == "OK":
		return testreport.Passed
	case result == "FAIL" || result == "ERROR":
		return testreport.Failed
	case strings.HasPrefix(result, "skipped "):
		return testreport.Skipped
	}
	return ""
}

// unittestNames returns a name as it was printed, as older Pythons print it, and without the names that were left in front of it.
func unittestNames(printed string) []string {
	names := []string{printed}
	if at := strings.LastIndex(printed, " ... "); at >= 0 {
		printed = printed[at+len(" ... "):]
		names = append(names, printed)
	}
	if match := qualified().FindStringSubmatch(printed); match != nil && match[1] == match[3] {
		names = append(names, match[1]+" ("+match[2]+")")
	}
	return names
}

// readSympy reads the output of SymPy's own runner. The last test of a file has that file's result after its own.
func (l *Log) readSympy(line string) {
	words := strings.Fields(strings.TrimSuffix(strings.TrimSuffix(line, "[OK]"), "[FAIL]"))
	if len(words) < 2 || !strings.HasPrefix(line, "test_") || strings.Contains(line, " ... ") {
		return
	}
	if status := sympyStatus[words[len(words)-1]]; status != "" {
		l.record(status, words[0])
	}
}
