package ecosystem

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const phpJUnit = buildDir + "/junit.xml"

func init() {
	register(&family{
		rank: 8, markers: []string{"composer.json"}, sources: []string{".php"}, beside: []string{"vendor", ".phpunit.cache"},
		bin: "vendor/bin", junit: phpJUnit, noJUnit: "composer run-script", env: []string{"COMPOSER_NO_INTERACTION=1"},
	}, &row{
		name: "composer", setup: composerSetup, check: composerCheck, caches: []string{".cache/composer"},
		// Libraries of other languages have a composer.json too, only to be listed on Packagist.
		match: func(p project) bool { return p.has("composer.json") && composerCheck(p) != "" },
		Traits: Traits{
			Manifests: []string{"composer.json"}, Locks: []string{"composer.lock"},
			Hosts:    []string{"repo.packagist.org", "packagist.org", "getcomposer.org"},
			Programs: []string{"php", "composer", "phpunit"},
			Installs: []string{`composer (install|update|i)`},
			Checks:   []string{`phpunit|pest|phpstan|psalm|phpcs|composer validate`},
		},
	})
}

type composerJSON struct {
	Require    map[string]string `json:"require"`
	RequireDev map[string]string `json:"require-dev"`
	Scripts    map[string]any    `json:"scripts"`
}

func (p project) composerManifest() (manifest composerJSON) {
	_ = bounded.JSON(p.read("composer.json"), &manifest)
	return manifest
}

const phpunit = "phpunit/phpunit"

var (
	phpTool = lazyregexp.New(`^(phpstan/|psalm/|vimeo/psalm|squizlabs/|friendsofphp/php-cs-fixer|php-cs-fixer/|rector/|infection/|phpmd/|phpbench/|phan/|` +
		`php-parallel-lint/|php-coveralls/|roave/security-advisories|ergebnis/composer-normalize|laravel/pint|dealerdirect/|phpcompatibility/)|coding-standard$`)
	phpMajor        = lazyregexp.New(`(?:^|[^\d.])(\d+)`)
	phpunitSettings = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}
)

func (m composerJSON) appetite() (most appetite) {
	all := map[string]string{}
	maps.Copy(all, m.Require)
	maps.Copy(all, m.RequireDev)
	for name := range all {
		switch {
		case !strings.Contains(name, "/") || name == phpunit: // PHP itself, and its extensions.
		case phpTool().MatchString(name) && m.Require[name] == "":
			most = max(most, wantsTools)
		default:
			return needsLibraries
		}
	}
	return most
}

func composerSetup(p project) []string {
	const (
		install = "composer install --no-progress"
		bare    = "composer dump-autoload --dev"
	)
	m := p.composerManifest()
	if m.appetite() == needsLibraries || m.RequireDev[phpunit] == "" && m.appetite() == needsNothing {
		return []string{install}
	}
	majors := captured(phpMajor(), m.RequireDev[phpunit])
	// Where there is no choice, a later PHPUnit than the project names is worth a try. An earlier one is not.
	oldest := "1"
	if len(majors) > 0 {
		oldest = slices.MinFunc(majors, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	}
	patient := orOffline(install, "composer show --available "+phpunit, "phpunit --atleast-version "+oldest+" && "+bare)
	if m.appetite() == wantsTools {
		return []string{patient}
	}
	return []string{`if phpunit --version 2>/dev/null | grep -Eq '^PHPUnit (` + strings.Join(majors, "|") + `)\.'; then ` + bare + "; else " + patient + "; fi"}
}

func composerCheck(p project) string {
	m, runner := p.composerManifest(), "phpunit"
	if m.RequireDev["pestphp/pest"] != "" {
		runner = "pest"
	}
	command := `PATH="$PWD/vendor/bin:$PATH" ` + runner + " --log-junit " + phpJUnit
	if !strings.Contains(p.text(phpunitSettings...), "bootstrap=") { // The machine's PHPUnit does not know the project's classes.
		command += " --bootstrap vendor/autoload.php"
	}
	switch dir := p.first("tests", "test"); {
	case p.has(phpunitSettings...) && m.RequireDev["symfony/phpunit-bridge"] != "" && m.RequireDev[phpunit] == "":
		return strings.Replace(command, " phpunit ", " simple-phpunit ", 1)
	case p.has(phpunitSettings...):
		return command
	case m.RequireDev[phpunit] != "" && dir != "":
		return command + " " + dir
	case m.Scripts["test"] != nil:
		return "composer run-script --timeout=0 test"
	}
	return ""
}
