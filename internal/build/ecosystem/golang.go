package ecosystem

import (
	"path"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const goTest = "go test -json -count=1 "

// goAlone starts the commands of a module that has a go.work above it. That file does not list the
// module, or the module would be a member, and so the go command would refuse to work there.
func goAlone(p project) string {
	for above := p; above.dir != "." && !p.has("go.work"); {
		above.dir = path.Dir(above.dir)
		if above.has("go.work") {
			return "export GOWORK=off; "
		}
	}
	return ""
}

// goPackages names every package: "work" is the pattern for all the modules of a go.work.
func goPackages(p project) string { return p.either("go.work", "work", "./...") }

func goSetup(p project) []string {
	return []string{goAlone(p) + p.either("vendor/modules.txt", "go version", "go mod download")}
}

// goWarm compiles, errors and all, to spare every later sandbox an empty build cache.
func goWarm(p project) string {
	return goAlone(p) + "go list -e -export -test -deps " + goPackages(p) + " >/dev/null"
}

func goCheck(p project) string {
	test := goTest + goPackages(p)
	switch {
	case p.has("go.work") && p.has("go.mod") && !goMembers(p).has(p.dir):
		return test + "; code=$?; GOWORK=off " + goTest + "./... && exit $code"
	case p.dir == ".":
		return test
	}
	// A module that only pins tools has no package, which go test takes for an error.
	return goAlone(p) + "packages=$(go list -e " + goPackages(p) + `) || exit; test -z "$packages" || ` + test
}

var goLocalReplace = lazyregexp.New(`=>\s*"?\.\.`)

func goLinked(p project) bool { return goLocalReplace().Match(p.read("go.mod")) }
