package ecosystem

import (
	"github.com/drydock/drydock/internal/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

var (
	buildWord = lazyregexp.New(`(?i)(^|[^a-z])(build|compile|generate|gen|codegen|make|cmake|ninja|meson|tsc|babel|webpack|rollup|esbuild|vite|protoc|cc|gcc|g\+\+|clang|javac|rustc)([^a-z]|$)`)
	// These put a copy of the project among its dependencies. pip's -e would only point to it.
	projectInstall = lazyregexp.New(`(^|[^\w-])(pip3? install( +--?[^e\s-]\S*)* +['"]?\.(/\S*|\[\S*)?|setup\.py install|go install +\.\S*|cargo install +--path)(['"\s;&]|$)`)
)

// Builds reports whether a setup command that someone wrote names a build step.
func Builds(c order.Command) bool { return buildWord().MatchString(c.String()) }

// InstallsProject reports whether a setup command copies the project's own code to where dependencies go.
func InstallsProject(c order.Command) bool { return projectInstall().MatchString(c.String()) }
