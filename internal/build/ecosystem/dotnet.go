package ecosystem

import (
	"path"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	dotnetSolutions = []string{"*.sln", "*.slnx"}
	dotnetProjects  = []string{"*.csproj", "*.fsproj", "*.vbproj"}
)

func init() {
	register(&family{
		rank: 9, markers: append(dotnetSolutions, dotnetProjects...), sources: []string{".cs", ".fs", ".vb"},
		beside: []string{"**/obj", "**/bin/Debug", "**/bin/Release", "**/TestResults"},
		// A project for an older runtime than the machine's runs on the next one that there is.
		env:     []string{"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_ROLL_FORWARD=Major", "MSBUILDDISABLENODEREUSE=1"},
		absorbs: func(project, found) bool { return true },
	}, &row{
		name: "dotnet", match: usesDotnet, setup: dotnetSetup, check: dotnetCheck, caches: []string{".nuget/packages"},
		Traits: Traits{
			Manifests: append([]string{"Directory.*.props", "Directory.Build.targets", "global.json", "[Nn]u[Gg]et.[Cc]onfig"}, dotnetProjects...),
			Locks:     []string{"packages.lock.json"},
			Hosts:     []string{"api.nuget.org", "globalcdn.nuget.org", "www.nuget.org/api/v2"},
			Programs:  []string{"dotnet"}, Builders: []string{"dotnet"},
			Installs: []string{`dotnet (restore|tool (restore|install))`}, Checks: []string{`dotnet (test|build|format)`},
		},
	})
}

var (
	dotnetTestSign   = lazyregexp.New(`(?i)Microsoft\.NET\.Test\.Sdk|<IsTestProject>\s*true|MSTest\.Sdk|Include="(xunit(\.v3)?|NUnit|MSTest|TUnit)"`)
	dotnetTestName   = lazyregexp.New(`(?i)\.(unit)?tests?\.\w+proj$`)
	dotnetFrameworks = lazyregexp.New(`<TargetFrameworks[^>]*>([^<]*)<`)
	dotnetCore       = lazyregexp.New(`(?:^|;)\s*(net\d+\.\d+)\s*(?:;|$)`)
)

// dotnetTests lists the test projects. They are named one by one, since a solution often has others that need
// Windows or a workload.
func (p project) dotnetTests() (files []string) {
	for file := range p.named(dotnetProjects...) {
		if placeOf(path.Dir(file)) != aside && (dotnetTestSign().Match(p.read(file)) || dotnetTestName().MatchString(file)) {
			files = append(files, file)
		}
	}
	return files
}

// usesDotnet takes the top of a workspace without a solution too, since a test project alone owns none of the code that it tests.
func usesDotnet(p project) bool {
	hasMarker := len(p.matching(dotnetSolutions...))+len(p.matching(dotnetProjects...)) > 0
	isTop := p.dir == "." && len(p.matching("*/*.?sproj", "*/*/*.?sproj")) > 0 && len(p.matching("*/*.sln*")) == 0
	return (hasMarker || isTop) && len(p.dotnetTests()) > 0
}

func dotnetSetup(p project) (steps []string) {
	for _, file := range p.dotnetTests() {
		steps = append(steps, "dotnet restore "+shellquote.Join("./"+file))
	}
	return steps
}

func dotnetCheck(p project) string {
	var commands []string
	for _, file := range p.dotnetTests() {
		target := shellquote.Join("./"+file) + p.dotnetFramework(file)
		if p.contains("global.json", "Microsoft.Testing.Platform") {
			commands = append(commands, "dotnet test --project "+target)
		} else {
			commands = append(commands, "dotnet test "+target+" --no-restore --logger 'console;verbosity=normal'")
		}
	}
	if len(commands) < 2 {
		return strings.Join(commands, "")
	}
	return "code=0; " + strings.Join(commands, " || code=1; ") + " || code=1; exit $code"
}

// dotnetFramework picks one of several, since those of the .NET Framework run only on Windows.
func (p project) dotnetFramework(file string) string {
	for _, list := range captured(dotnetFrameworks(), p.text(file)) {
		if m := dotnetCore().FindStringSubmatch(list); m != nil {
			return " --framework " + m[1]
		}
	}
	return ""
}
