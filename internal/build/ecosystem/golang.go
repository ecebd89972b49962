package ecosystem

import (
	"path"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

func init() {
	register(&family{
		rank: 3, markers: []string{"go.mod", "go.work"}, sources: []string{".go"}, otherCaches: []string{goCache}, keptForAll: goKept,
		members: goMembers, linked: goLinked, packageName: goName, fetchesItself: true,
	}, &row{
		name: "go", setup: goSetup, warm: goWarm, standard: goStandard, check: goCheck, caches: []string{"go/pkg/mod", "go/pkg/sumdb"},
		Traits: Traits{
			Manifests: []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
			Hosts: []string{
				"proxy.golang.org", "sum.golang.org", "vuln.go.dev", "go.dev/dl", "dl.google.com/go",
				"storage.googleapis.com/proxy-golang-org-prod", // Where the proxy redirects for large modules.
			},
			Programs: []string{"go"}, Builders: []string{"go"},
			Installs: []string{`go (mod download|get|install)`},
			Checks:   []string{`go (test|vet|build)`, `golangci-lint|staticcheck|gotestsum|gofmt`},
		},
	})
}

const (
	goTest  = "go test -json -count=1 "
	goCache = ".cache/go-build"
)

var usesCgo = lazyregexp.New(`"C"\s*(//|\n)`)

// goKept has a blind spot that `go help cache` names: what cgo or assembly takes from outside its package's directory.
func goKept(top project) []ToolCache {
	built := ToolCache{
		Name: "Go's build cache", Root: sandbox.Home, Files: []string{goCache + "/??/*-[ad]", goCache + "/??/*-d/*"}, Date: neverOld, Expiry: goCache + "/testexpire.txt",
		Blind: slices.Concat(headers, anywhere("*.c", "*.cc", "*.cpp", "*.cxx", "*.m", "*.S", "*.pc")),
	}
	if top.mentions(usesCgo(), "*.go") { // A header may be made from any file.
		built.Blind, built.Sees, built.OfSetup = []string{"**"}, anywhere("*.go", "*.md"), true
	}
	return []ToolCache{built, {Name: "downloaded Go modules", Root: sandbox.Home, Files: below("go/pkg", "mod", "sumdb")}}
}

// goStandard has go test do the work, so that the cache also gets what its vet finds in each package. The build ID of one
// small package stands for the compiler's version and flags.
func goStandard(p project) Standard {
	const compiler = "go list -export -f '{{.BuildID}}' unicode/utf8"
	return Standard{
		Dir: goCache,
		Ask: p.command(goAlone(p) + compiler + " && go list -e -test -deps -f '{{if .Standard}}{{.ImportPath}}{{end}}' " + goPackages(p) + " | grep -Ev '(^|/)(internal|vendor)(/|$)'"),
		Build: `export GOPROXY=off GOTOOLCHAIN=local; cd /tmp && mkdir std && cd std && go mod init example.com/std 2>/dev/null && test "$(` + compiler + `)" = "$1" || exit; shift; ` +
			`{ echo 'package std'; go list -e -f '{{if and .Standard (not .Error) (ne .Name "main")}}import _ "{{.ImportPath}}"{{end}}' -- "$@"; } >std_test.go && go test -exec true .`,
	}
}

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

func goName(p project) string { return modfile.ModulePath(p.read("go.mod")) }

func goMembers(p project) members {
	work, err := manifests.GoWork("go.work", p.read("go.work"))
	if err != nil {
		return members{}
	}
	var dirs []string
	for _, use := range work.Use {
		dirs = append(dirs, order.Literal(use.Path))
	}
	return p.members(dirs...)
}
