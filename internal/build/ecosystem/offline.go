package ecosystem

// appetite is what a project needs from a registry. A later one outranks an earlier one.
type appetite int

const (
	needsNothing   appetite = iota // At most a test runner, for which the machine's will do.
	wantsTools                     // Linters and the like, which an agent can use, and the tests do without.
	needsLibraries                 // Anything else, and whatever cannot be told.
)

// orOffline lets a project that only wants tools do without them. probe succeeds if the registry answers,
// and then the failure is the project's own, such as a lock file that is out of date.
func orOffline(install, probe, instead string) string {
	const notice = "the registry cannot be reached; the tests need nothing from it, so setup goes on without the development tools"
	return install + " || { ! " + probe + " >/dev/null 2>&1 && " + instead + " && echo '" + notice + "'; }"
}
