package report

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// MaxJUnitBytes bounds one report file.
const MaxJUnitBytes = 128 << 20

// ErrNotJUnit is returned for a file that is something else.
var ErrNotJUnit = errors.New("it is not a JUnit report")

// openJUnit reads up to and including the outermost element.
func openJUnit(file io.Reader) (*xml.Decoder, error) {
	// Runners copy a test's output into the report with control characters that XML forbids.
	legal := runes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	})
	d := xml.NewDecoder(transform.NewReader(io.LimitReader(file, MaxJUnitBytes), transform.Chain(unicode.BOMOverride(transform.Nop), legal)))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for {
		token, err := d.Token()
		if err != nil {
			return nil, ErrNotJUnit
		}
		if start, ok := token.(xml.StartElement); ok {
			if start.Name.Local != "testsuites" && start.Name.Local != "testsuite" {
				return nil, ErrNotJUnit
			}
			return d, nil
		}
	}
}

// IsJUnit reports whether a file starts as a JUnit report does.
func IsJUnit(file io.Reader) bool {
	_, err := openJUnit(io.LimitReader(file, 1<<20))
	return err == nil
}

// ReadJUnit adds the tests of a JUnit XML file. Its totals are ignored: only test cases count.
func (r *Report) ReadJUnit(file io.Reader) error {
	d, err := openJUnit(file)
	if err != nil {
		return err
	}
	r.Seen = true
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "testcase" {
			t, err := readCase(d, start)
			if err != nil {
				return err
			}
			r.add(t)
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func readCase(d *xml.Decoder, start xml.StartElement) (Test, error) {
	class, name := attribute(start, "classname"), attribute(start, "name")
	t := Test{Name: name, Status: Passed}
	if class != "" && class != name {
		t.Name = strings.TrimSuffix(class+"."+name, ".")
	}
	if status := attribute(start, "status"); status == "notrun" || status == "disabled" || status == "skipped" {
		t.Status = Skipped
	}
	var output excerpt
	var message string
	todo, inFailure := false, false
	for depth := 1; depth > 0; {
		token, err := d.Token()
		if err != nil {
			return t, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			if inFailure = token.Name.Local == "failure" || token.Name.Local == "error"; inFailure {
				t.Status, message = Failed, attribute(token, "message")
			} else if token.Name.Local == "skipped" {
				if todo = attribute(token, "type") == "todo"; t.Status != Failed {
					t.Status = Skipped
				}
			}
		case xml.EndElement:
			depth, inFailure = depth-1, false
		case xml.CharData:
			if inFailure {
				for line := range strings.Lines(string(token)) {
					output.add(strings.TrimRight(line, " \n"))
				}
			}
		}
	}
	if todo {
		t.Status = Skipped
	}
	if output.String() == "" {
		output.add(message)
	}
	t.Output = output.String()
	t.Suite = t.Status == Failed && (message == "collection failure" || name == "" || name == "initializationError" ||
		name == class && !strings.Contains(name, " ") || name == "TestMain" || scriptFile().MatchString(name) || mochaHook().MatchString(name))
	return t, nil
}
