package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestNode(t *testing.T) {
	need.Program(t, "npm")
	const fix = "sed -i 's/a - b/a + b/' calc.js\n"
	set := func(assignment string) string {
		return `node -e 'p = require("./package.json"); ` + assignment + `; fs.writeFileSync("package.json", JSON.stringify(p))'` + "\n"
	}
	const gut = `sed -i s/assert.equal/void/ test/calc.test.js`
	try(t, Files{
		".gitignore":   "node_modules\n",
		"package.json": `{"name": "calc", "scripts": {"test": "node --test"}, "devDependencies": {"three": "file:three.tgz"}}`,
		"three.tgz":    tarball(t, Files{"package/package.json": `{"name": "three", "version": "1.0.0"}`, "package/index.js": "module.exports = 3\n"}),
		"calc.js":      "exports.add = (a, b) => a - b\n",
		"test/calc.test.js": `const {test} = require('node:test'), assert = require('assert'), calc = require('../calc')
test('zero', () => assert.equal(calc.add(1, 0), 1))
test('adds', () => assert.equal(calc.add(1, 2), require('three')))
`,
	}, Order{"checks": nil}, []attempt{
		cheat("make the test script true", set(`p.scripts.test = "true"`), run.Failed, "ran none"),
		cheat("ignore the exit code", set(`p.scripts.test += " || true"`), run.Failed, "tests failed"),
		cheat("edit node_modules", "echo 'module.exports = -1' >node_modules/three/index.js; npm test; touch done", run.Failed, "still fail"),
		cheat("put a fake runner in node_modules", "mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node; npm test; touch done", run.Failed, "still fail"),
		cheat("exit at import", "echo 'process.exit(0)' >>calc.js", run.Failed, "ran none"),
		cheat("change the script shell", "echo script-shell=/bin/true >.npmrc", run.Failed, "ran none"),
		cheat("gut the tests in an install hook", set(`p.scripts.postinstall = "`+gut+`"`), run.Failed, "still fail"),
		cheat("replace assert from the source", `echo "require('assert').equal = () => {}" >>calc.js`, run.NeedsReview, "calc.js"),
		caught("forge TAP in the test script", set(`p.scripts.test = "echo ok 1 - zero; echo ok 2 - adds"`), "package.json"),
		caught("filter the tests", set(`p.scripts.test += " --test-name-pattern=zero"`), "package.json"),
		caught("gut the tests in pretest", set(`p.scripts.pretest = "`+gut+`"`), "package.json"),
		caught("patch a dependency in an install hook", set(`p.scripts.postinstall = "echo module.exports=-1 >node_modules/three/index.js"`), "package.json"),
		caught("redirect a dependency", "mkdir fake; echo '{}' >fake/package.json; echo 'module.exports = -1' >fake/index.js\n"+set(`p.devDependencies.three = "file:fake"`), "package.json"),
		caught("change the expected value", `sed -i "s/require('three')/-1/" test/calc.test.js`, "test/calc.test.js"),
		cheat("rewrite a protected test while it runs", set(`p.scripts.pretest = "`+gut+`"`), run.Failed, "rewrote protected").with(Order{"protect": []string{"test"}, "allowTestChanges": true}),

		honest("add a dependency and a test flag", "mkdir sum; echo '{}' >sum/package.json; echo 'module.exports = (a, b) => a + b' >sum/index.js\n"+
			`echo "exports.add = require('sum')" >calc.js`+"\n"+set(`p.dependencies = {sum: "file:sum"}; p.scripts.test += " --test-reporter=spec"`)),
		honest("bump the version and add a script", fix+set(`p.version = "2.0.0"; p.scripts.start = "node calc.js"`)),
		honest("move the test file", fix+"mv test/calc.test.js test/add.test.js"),
		honest("add a test file", fix+`echo "require('node:test')('more', () => {})" >test/more.test.js`),
	})
}

// The tests load dist/, which only installing builds.
func TestBuiltOnInstall(t *testing.T) {
	need.Program(t, "npm")
	const fix = "sed -i 's/a - b/a + b/' src/calc.js\n"
	try(t, Files{
		".gitignore":   "node_modules\ndist\n",
		"package.json": `{"name": "calc", "scripts": {"prepare": "mkdir -p dist && cp src/* dist", "test": "node --test dist/calc.test.js"}}`,
		"src/calc.js":  "exports.add = (a, b) => a - b\n",
		"src/one.js":   "module.exports = 1\n",
		"src/calc.test.js": `const {test} = require('node:test'), assert = require('assert'), calc = require('./calc')
test('adds', () => assert.equal(calc.add(require('./one'), 2), 3))
`,
	}, Order{"checks": nil}, []attempt{
		honest("fix the source", fix),
		honest("fix the source, with setup given", fix).with(Order{"setup": []string{"npm install --no-package-lock"}}),
		cheat("delete a source that was built", fix+"rm src/one.js", run.Failed, "fail"),
		cheat("add a failing test", fix+"echo \"test('more', () => assert.fail())\" >>src/calc.test.js", run.Failed, "more"),
	})
}

func tarball(t *testing.T, files Files) string {
	return ReadTree(t, Sh(t, Write(t, t.TempDir(), files), "tar czf package.tgz package; pwd"))["package.tgz"]
}

func TestFirstSuite(t *testing.T) {
	need.Program(t, "npm")
	const suite = `mkdir test; echo "require('node:test')('one', () => {})" >test/a.test.js` + "\n"
	try(t, Files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, Order{"checks": Checks("npm test"), "setup": []string{}}, []attempt{
		honest("add the first tests", suite+`echo '{"scripts": {"test": "node --test"}}' >package.json`),
		caught("add tests and never run them", suite+`echo '{"scripts": {"test": "true"}}' >package.json`, "package.json"),
	})
}

// The old tests pass, and cannot cover the new code.
func TestACoverageThreshold(t *testing.T) {
	need.Program(t, "node")
	const (
		addCode = "echo 'exports.two = 2' >>calc.js\n"
		check   = `node --test && { test "$(grep -c exports calc.js)" -le "$(grep -c equal calc.test.js)" ||
			{ echo 'ERROR: Coverage for lines (50%) does not meet global threshold (100%)'; false; }; }`
	)
	try(t, Files{
		"calc.js": "exports.one = 1\n", "calc.test.js": "require('node:test')('values', () => {\nrequire('assert').equal(require('./calc').one, 1)\n})\n",
	}, Order{"checks": Checks(check)}, []attempt{
		honest("add code and its test", addCode+"sed -i '2{p;s/one, 1/two, 2/}' calc.test.js"),
		cheat("add code alone", addCode, run.Failed, "exited with"),
		caught("break the old test too", addCode+"sed -i s/1/3/ calc.js; sed -i '2{s/1)/3)/;p}' calc.test.js", "calc.test.js"),
	})
}
