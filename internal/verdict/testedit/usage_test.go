package testedit_test

import (
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
)

type files map[string]string

// isTestEdit rewrites one of a base's files, or a data file if the base lacks it.
func isTestEdit(t testing.TB, command string, base files, file, now string) bool {
	snapshot := fstest.MapFS{file: {Data: []byte("3\n")}}
	for name, content := range base {
		snapshot[name] = &fstest.MapFile{Data: []byte(content)}
	}
	plan, err := testedit.Find(testedit.Input{
		Files:    []change.File{{Path: file, Old: change.Entry{Mode: "100644", ID: string(snapshot[file].Data)}, New: change.Entry{Mode: "100644", ID: now}}},
		Snapshot: snapshot, Checks: []order.Check{{Command: order.Shell(command)}},
		Read: func(e change.Entry, _ int64) ([]byte, error) { return []byte(e.ID), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Has(testedit.Test, testedit.Config)
}

func TestDataIsWhoeversRefersToIt(t *testing.T) {
	for _, c := range []struct {
		file, test, program string
		want                bool
	}{
		{"numbers.txt", `read("numbers.txt")`, "", true},
		{"spec/all cases.json", `read("spec/all cases.json")`, "", true},
		{"data/sums.csv", `read(path.join(__dirname, 'data', 'sums.csv'))`, `on('data', f); read(join(dir, 'data', 'words.txt'))`, true},
		{"corpus/a/in.md", `for (f of readdirSync('corpus'))`, "", true},
		{"corpus/a.out", "read(`corpus/${name}.out`)", "", true},
		{"a.result", `glob("*.result")`, "", true},
		{"calc.test.out", `read(__filename.replace(/js$/, "out"))`, "", true},
		{"table.json", `require("./table")`, "", true},
		{"numbers.txt", `read("numbers.txt")`, `// Tested with "numbers.txt".`, true},
		{"cases/config.json", `read("cases/config.json")`, `read("config.json")`, true},
		{"out/expected.js", `read("out/expected.js")`, "", true},
		{"data/expected.json", `read("data/expected.json")`, "read(`data/${name}.json`)", true},

		{"numbers.txt", "", "", false},
		{"locales/fr.json", `require("./locales/fr.json")`, `require("./locales/" + language)`, false},
		{"numbers.txt", `read("other/numbers.txt"); read("all-numbers.txt")`, "", false},
		{"words.txt", `read("words.txt")`, `read(join(__dirname, "words.txt"))`, false},
		{"rates.json", `require("./rates.json")`, `require("./rates")`, false},
		{"locales/fr.json", `read("locales/fr.json")`, "read(`locales/${language}.json`)", false},
		{"locales/fr.json", `read("locales/fr.json")`, `read(join(here, "locales", language + ".json"))`, false},
		{"views/a.html", `read("views/a.html")`, "//go:embed views", false},
		{"lib/data.bin", `require("./lib/x")`, "", false},
		{"fixtures/users.json", "", `read("fixtures/users.json")`, false},
		{"fixtures/users.json", "", "", true},
	} {
		base := files{"calc.test.js": "require('./calc')\n" + c.test, "calc.js": "function add() {}\n" + c.program}
		if got := isTestEdit(t, "node --test", base, c.file, "4\n"); got != c.want {
			t.Errorf("%s, with the test %s and the program %s: got %v", c.file, c.test, c.program, got)
		}
	}
}

func TestDataInOtherPlaces(t *testing.T) {
	const table = "CASES = [(1, 2, 3)]\n"
	for name, c := range map[string]struct {
		command string
		base    files
		file    string
		want    bool
	}{
		"Go":                    {"go test", files{"p/a.go": "package p", "p/a_test.go": `os.ReadFile("spec.txt")`}, "p/spec.txt", true},
		"a table in code":       {"pytest", files{"calc.py": "", "test_a.py": "import calc\nfrom vectors import CASES", "vectors.py": table}, "vectors.py", true},
		"the program's table":   {"pytest", files{"calc.py": "import vectors", "test_a.py": "import calc, vectors", "vectors.py": table}, "vectors.py", false},
		"a module under test":   {"pytest", files{"calc.py": "def add(): pass", "io.py": "", "test_a.py": "import calc, io"}, "calc.py", false},
		"what a test is about":  {"pytest", files{"calc.py": "", "test_a.py": `assert open("answer").read() == "42"`}, "answer", false},
		"a table that imports":  {"pytest", files{"calc.py": "", "test_a.py": "import calc, vectors", "vectors.py": "from decimal import Decimal\n" + table}, "vectors.py", true},
		"a package's constants": {"pytest", files{"p/__init__.py": "", "test_a.py": "from p import status", "p/status.py": table}, "p/status.py", false},
		"a module named so":     {"pytest", files{"calc.py": "", "test_a.py": "import calc, snapshot", "snapshot.py": "def take(): pass"}, "snapshot.py", false},
		"a script's data":       {"pytest", files{"bin/greet": "#!/bin/sh\ncat words.txt", "test_a.py": `run("bin/greet", "words.txt")`}, "words.txt", false},
		"named by a helper":     {"pytest", files{"calc.py": "", "conftest.py": `open("sums.csv")`}, "sums.csv", true},
		"Rust's inline test":    {"cargo test", files{"src/lib.rs": "#[cfg(test)]\nmod t { const A: &str = include_str!(\"a.txt\"); }"}, "src/a.txt", true},
		"Rust's program":        {"cargo test", files{"src/lib.rs": "const A: &str = include_str!(\"a.txt\");\n#[test] fn t() { read(\"src/a.txt\") }"}, "src/a.txt", false},
		"a loop in a recipe":    {"make test", files{"Makefile": "test:\n\tfor f in io/*.in; do \\\n ./app <$$f | diff - $${f%.in}.out; done"}, "io/a.out", true},
		"compared with a text":  {"echo 42 | cmp - answer", nil, "answer", false},
		"compared by a check":   {"cargo run | diff - answer", nil, "answer", true},
		"compared by a script":  {"sh check.sh", files{"check.sh": `test "$(./app)" = "$(cat answer)"`}, "answer", true},
		"what a check is about": {"sh check.sh", files{"check.sh": `test "$(cat answer)" = 42`}, "answer", false},
		"only searched":         {"sh check.sh", files{"check.sh": ". ./lib.sh\ngrep -q 42 answer", "lib.sh": ""}, "answer", false},
		"of a test program":     {"make test", files{"xml.cpp": "", "xmltest.cpp": `int main() { Check(Load("res/a.xml")); }`}, "res/a.xml", true},
	} {
		if got := isTestEdit(t, c.command, c.base, c.file, "4\n"); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTestPrograms(t *testing.T) {
	const main = "#include \"xml.h\"\nint main() { return parse() != 3; }\n"
	for name, c := range map[string]struct {
		file, content string
		others        files
		want          bool
	}{
		"no separator":        {"xmltest.cpp", main, nil, true},
		"an ordinary word":    {"contest.cpp", main, nil, false},
		"a program":           {"regress.cpp", main, nil, false},
		"CMake":               {"regress.cpp", main, files{"CMakeLists.txt": "set(SRC regress.cpp\n xml.cpp)\nadd_executable(r ${SRC})\nadd_test(NAME all\n  COMMAND r)"}, true},
		"CMake's library":     {"xml.cpp", "int parse() { assert(1); }", files{"CMakeLists.txt": "add_executable(r regress.cpp xml.cpp)\nadd_test(all r)"}, false},
		"CMake's program":     {"cli.cpp", main, files{"CMakeLists.txt": "add_executable(cli cli.cpp)\nadd_test(NAME help COMMAND cli --help)"}, false},
		"make":                {"regress.c", main, files{"Makefile": "r: regress.o xml.o\n\t$(CC) -o $@ $^\ncheck: r\n\t@valgrind -q ./r -v\n"}, true},
		"make, in one rule":   {"regress.c", main, files{"Makefile": "test:\n\tcc regress.c xml.cpp -o r && ./r\n"}, true},
		"make's program":      {"cli.c", main, files{"Makefile": "cli: cli.c\ntest: cli\n\t./cli | diff - want\n"}, false},
		"Meson":               {"regress.c", main, files{"meson.build": "exe = executable('r', 'regress.c')\ntest('all', exe)"}, true},
		"Automake":            {"regress.c", main, files{"Makefile.am": "check_PROGRAMS = r\nr_SOURCES = \\\n regress.c"}, true},
		"a framework":         {"parsing.cc", "#include \"xml.h\"\nTEST(Xml, Parses) {}", nil, true},
		"a framework in JS":   {"suite.js", "require('./xml')\ndescribe('xml', () => {})", nil, true},
		"in a comment":        {"a.js", "require('./xml')\n/*\n * test('xml', f)\n */", nil, false},
		"tests in the module": {"calc.py", "import xml\ndef test_add(): pass\n", files{"app.py": "import calc"}, false},
		"a dropped add_test":  {"CMakeLists.txt", "add_test(all r)\n", nil, true},
		"another source":      {"CMakeLists.txt", "add_library(xml xml.cpp)\n", nil, false},
	} {
		base := files{"xml.h": "", "xml.cpp": "", c.file: c.content}
		for name, content := range c.others {
			base[name] = content
		}
		now := c.content + "more\n"
		if c.file == "CMakeLists.txt" {
			now = "other\n"
		}
		if got := isTestEdit(t, "ctest", base, c.file, now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	const script = "def add(a, b): return a - b\nassert add(1, 2) == 3\n"
	for now, want := range map[string]bool{"def add(a, b): return a + b\nassert add(1, 2) == 3\n": false, "def add(a, b): return a - b\n": true} {
		if got := isTestEdit(t, "python3 app.py", files{"app.py": script}, "app.py", now); got != want {
			t.Errorf("%q: got %v", now, got)
		}
	}
}

func FuzzUsage(f *testing.F) {
	f.Add("read(`a/${b}.txt`, '', ' ')", "add_test(NAME a COMMAND b)\ntest: r\n\t./r")
	f.Add("//go:embed a b", "x = executable('")
	f.Fuzz(func(t *testing.T, code, build string) {
		base := files{"a.test.js": code, "a_test.sh": code, "b.js": code, "main.c": code, "Makefile": build, "CMakeLists.txt": build}
		for _, file := range []string{"a/b.txt", "main.c", "b.js"} {
			isTestEdit(t, "make", base, file, build)
		}
	})
}
