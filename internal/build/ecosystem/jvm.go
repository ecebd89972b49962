package ecosystem

import (
	"path"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Maven and Gradle are a family each, since a directory with the files of both is checked by both.
func init() {
	sources := []string{".java", ".kt", ".scala", ".groovy"}
	mvn := func(p project) string { return p.either("mvnw", "sh ./mvnw", "mvn") }
	register(&family{
		rank: 5, markers: []string{"pom.xml"}, sources: sources, beside: []string{"target", "*/target"},
		junit: "**/target/surefire-reports/TEST-*.xml", members: mavenMembers, keptForAll: mavenKept,
	}, &row{
		name: "maven", caches: []string{".m2/repository", ".m2/wrapper"},
		// With -fn, a project that does not compile yet, or whose modules need each other, still gets a workspace.
		setup: func(p project) []string { return []string{mvn(p) + " -B -q -fn dependency:go-offline"} },
		check: func(p project) string { return mvn(p) + " -B test" },
		Traits: Traits{
			Manifests: []string{"pom.xml", ".mvn/**"},
			Hosts:     []string{"repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "dl.google.com/android/maven2", "dl.google.com/dl/android/maven2"},
			Programs:  []string{"java", "mvn"}, Builders: []string{"java", "mvn"},
			Installs: []string{`.*dependency:(go-offline|resolve)\S*`}, Checks: []string{`mvnw?`}, Publishers: []string{`mvnw?`},
			ToolFiles: []string{`mvnw$`, `\.mvn/`},
		},
	})

	gradle := func(p project) string { return p.either("gradlew", "sh ./gradlew", "gradle") }
	register(&family{
		rank: 6, markers: append([]string{"build.gradle", "build.gradle.kts"}, gradleSettings...), sources: sources,
		anywhere: []string{".gradle"}, beside: []string{"build", "*/build"}, junit: "**/build/test-results/**/TEST-*.xml", absorbs: gradleAbsorbs, keptForAll: gradleKept,
	}, &row{
		name: "gradle", caches: []string{".gradle/caches/modules-2", ".gradle/wrapper"},
		setup: func(p project) []string { return []string{gradle(p) + " --no-daemon -q dependencies >/dev/null"} },
		check: func(p project) string { return gradle(p) + " --no-daemon --no-build-cache --continue cleanTest test" },
		Traits: Traits{
			Manifests: []string{"*.gradle", "*.gradle.kts", "gradle.properties", "*.lockfile", "gradle/*.toml", "gradle/wrapper/*"},
			Hosts:     []string{"plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org"},
			Programs:  []string{"gradle"}, Builders: []string{"gradle"},
			Checks: []string{`gradlew?`}, Publishers: []string{`gradlew?`},
			ToolFiles: []string{`gradlew$`, `gradle/wrapper/`},
		},
	})
}

// mavenKept has what is fetched only when tests run, like Surefire's providers. `mvn install` spoils it.
func mavenKept(project) []ToolCache {
	return []ToolCache{{
		Name: "Maven's downloads", Root: sandbox.Home, Files: below(".m2", "repository"),
		Except: anywhere("*.lastUpdated", "resolver-status.properties"), Spoiled: anywhere("maven-metadata-local.xml"),
	}}
}

// gradleKept leaves out the build cache, which holds results of tests, and the files' hashes, which go by dates.
func gradleKept(project) []ToolCache {
	return []ToolCache{{
		Name: "Gradle's downloads", Root: sandbox.Home, Files: below(".gradle/caches", "modules-2", "*/generated-gradle-jars"), Except: anywhere("*.lock"),
	}}
}

// mavenMembers leaves out the modules of a profile that has to be asked for.
func mavenMembers(p project) members {
	var pom struct {
		Modules  []string `xml:"modules>module"`
		Profiles []struct {
			Default bool     `xml:"activation>activeByDefault"`
			Modules []string `xml:"modules>module"`
		} `xml:"profiles>profile"`
	}
	_ = bounded.XML(xmlDeclaration().ReplaceAll(p.read("pom.xml"), nil), &pom)
	for _, profile := range pom.Profiles {
		if profile.Default {
			pom.Modules = append(pom.Modules, profile.Modules...)
		}
	}
	for i, module := range pom.Modules {
		pom.Modules[i] = order.Literal(strings.TrimSuffix(strings.TrimSpace(module), "/pom.xml"))
	}
	return p.members(pom.Modules...)
}

// xmlDeclaration may name an encoding, which the decoder would refuse.
var xmlDeclaration = lazyregexp.New(`^\s*<\?xml[^>]*>`)

var gradleSettings = []string{"settings.gradle", "settings.gradle.kts"}

// gradleAbsorbs goes by where the settings files are, since what one includes is a program's result.
func gradleAbsorbs(root project, f found) bool {
	if path.Base(f.dir) == "buildSrc" {
		return true
	}
	for p := f.project; p.dir != root.dir; p.dir = path.Dir(p.dir) {
		if p.has(gradleSettings...) {
			return false
		}
	}
	return root.has(gradleSettings...)
}
