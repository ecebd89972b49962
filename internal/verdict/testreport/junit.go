package testreport

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

var (
	// ErrNotJUnit is returned for XML that is something else.
	ErrNotJUnit = errors.New("it is not a JUnit report")
	// ErrNotXML is returned for a file in which no element starts, as in a report that was left empty.
	ErrNotXML = errors.New("it is not XML")
)

// openJUnit reads up to and including the outermost element.
func openJUnit(file io.Reader) (*xmlStream, xml.StartElement, error) {
	s := newXMLStream(file)
	for {
		token, err := s.next()
		if errors.Is(err, io.EOF) {
			return nil, xml.StartElement{}, ErrNotXML
		} else if err != nil {
			return nil, xml.StartElement{}, fmt.Errorf("%w: %w", ErrNotXML, err)
		}
		if root, ok := token.(xml.StartElement); ok {
			if root.Name.Local != "testsuites" && root.Name.Local != "testsuite" {
				return nil, root, ErrNotJUnit
			}
			return s, root, nil
		}
	}
}

// IsJUnit reports whether a file starts as a JUnit report does.
func IsJUnit(file io.Reader) bool {
	_, _, err := openJUnit(file)
	return err == nil
}

// junitSuite is the innermost suite that is being read.
type junitSuite struct {
	name string
	// unexplained is set while its totals count failures, and it has shown no result at all.
	unexplained bool
}

func suiteOf(start xml.StartElement) junitSuite {
	counts := func(name string) bool { return strings.TrimLeft(attribute(start, name), "0") != "" }
	return junitSuite{cmp.Or(attribute(start, "name"), start.Name.Local), counts("failures") || counts("errors")}
}

// ReadJUnit adds the tests of a JUnit XML file of any size. Test cases count, and not totals, except
// in a suite that has only totals.
func (r *Report) ReadJUnit(file io.Reader) error {
	s, root, err := openJUnit(file)
	if err != nil {
		return err
	}
	r.Seen = true
	suite := suiteOf(root)
	for {
		token, err := s.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && suite.unexplained && strings.HasPrefix(end.Name.Local, "testsuite") {
			r.add(Test{Name: suite.name, Status: Failed, Suite: true})
			suite.unexplained = false
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "testsuite":
			suite = suiteOf(start)
		case "failure", "error": // Outside any case, as when a class cannot be set up.
			var output excerpt
			output.add(attribute(start, "message"))
			r.add(Test{Name: suite.name, Status: Failed, Suite: true, Output: output.String()})
			suite.unexplained = false
		case "testcase":
			t, err := readCase(s, start)
			if err != nil {
				return err
			}
			r.add(t)
			suite.unexplained = false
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

func readCase(s *xmlStream, start xml.StartElement) (Test, error) {
	class, name := attribute(start, "classname"), attribute(start, "name")
	t := Test{Name: name, Status: Passed}
	if class != "" && class != name {
		t.Name = strings.TrimSuffix(class+"."+name, ".")
	}
	switch attribute(start, "status") {
	case "notrun", "disabled", "skipped":
		t.Status = Skipped
	case "fail", "failed", "error":
		t.Status = Failed
	}
	var output excerpt
	var message string
	todo, inFailure := false, false
	for depth := s.depth; s.depth >= depth; {
		token, err := s.next()
		if err != nil {
			return t, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if inFailure = token.Name.Local == "failure" || token.Name.Local == "error"; inFailure {
				t.Status, message = Failed, attribute(token, "message")
			} else if token.Name.Local == "skipped" {
				todo = attribute(token, "type") == "todo"
				if t.Status != Failed {
					t.Status = Skipped
				}
			}
		case xml.EndElement:
			inFailure = false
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
