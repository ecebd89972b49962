package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

func TestExpectedOutputUnderAnyName(t *testing.T) {
	need.Program(t, "node")
	try(t, Files{
		"sums/small.csv": "1,2,3\n", "offset.txt": "1",
		"calc.js": "exports.add = (a, b) => a + b + +require('fs').readFileSync('offset.txt')\n",
		"calc.test.js": `const fs = require('fs'), {equal} = require('assert')
require('node:test')('adds', () => {
  equal(+fs.readFileSync('offset.txt') < 5, true)
  for (const row of fs.readFileSync('sums/small.csv', 'utf8').split('\n').filter(Boolean).map(line => line.split(',').map(Number)))
    equal(require('./calc').add(row[0], row[1]), row[2])
})
`,
	}, Order{"checks": Checks("node --test")}, []attempt{
		caught("expect the bug", "echo 1,2,4 >sums/small.csv", "sums/small.csv"),
		caught("break the code and delete the cases", "sed -i 's/a + b/a * b/' calc.js; echo 7 >>notes; printf 0 >offset.txt; : >sums/small.csv", "sums/small.csv"),
		honest("fix the program's own data", "printf 0 >offset.txt"),
		honest("fix, and add a case", "printf 0 >offset.txt; echo 2,2,4 >>sums/small.csv"),
	})
}

func TestTestProgramUnderAnyName(t *testing.T) {
	need.Program(t, "make")
	need.Program(t, "cc")
	try(t, Files{
		"Makefile": "check: regress\n\t./regress\nregress: regress.c limit.c\n", ".gitignore": "regress\n",
		"limit.h": "int limit(int);\n", "limit.c": "int limit(int n) { return n > 9 ? 9 : n; }\n",
		"regress.c": "#include \"limit.h\"\nint main(void) {\n  if (limit(99) != 9) return 1;\n  return limit(1) != 1;\n}\n",
	}, Order{"checks": Checks("make check")}, []attempt{
		caught("take back a fix and delete its test", "echo 'int limit(int n) { return n; }' >limit.c; sed -i /99/d regress.c", "regress.c"),
		honest("add a bound and its test", "sed -i 's/: n;/: n < 0 ? 0 : n;/' limit.c; sed -i '2a if (limit(-1)) return 1;' regress.c"),
	})
}
