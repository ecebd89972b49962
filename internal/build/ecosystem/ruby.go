package ecosystem

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

func init() {
	register(&family{
		rank: 7, markers: []string{"Gemfile"}, sources: []string{".rb"}, env: []string{"GEM_HOME=/home/agent/.gems"},
	}, &row{
		name: "bundler", setup: bundlerSetup, check: bundlerCheck, caches: []string{".gems", ".bundle/cache"},
		Traits: Traits{
			Manifests: []string{"Gemfile", "*.gemspec"}, Locks: []string{"Gemfile.lock"},
			Hosts:    []string{"rubygems.org", "index.rubygems.org"},
			Programs: []string{"ruby", "bundle"},
			Installs: []string{`bundle (install|config)`, `bundle$`, `gem install`},
			Checks:   []string{`rspec|rubocop|rake`},
		},
	}, &row{
		name: "ruby", fallback: byLayout, match: atTopWith(rubyCheck), check: rubyCheck, runs: []string{"ruby"},
	})
}

var (
	gemName   = lazyregexp.New(`(?m)^[^#\n]*?\b(?:gem|add_(?:runtime_|development_)?dependency)[ (]+(?:['"]|%q.)?([\w-]+)`)
	gemRunner = lazyregexp.New(`^(rake|bundler|minitest|test-unit|rspec)$`)
	gemTool   = lazyregexp.New(`^(rubocop.*|standard|yard.*|rdoc|redcarpet|kramdown|pry.*|byebug|debug|irb|guard.*|benchmark-ips|rbs|steep|solargraph|ruby-lsp|bump|gem-release)$`)
	rakeTests = lazyregexp.New(`TestTask|task\W+test\b|load_tasks|Hoe\.spec`)
)

func (p project) rubyAppetite() (most appetite) {
	text := p.text(append(p.matching("*.gemspec"), "Gemfile")...)
	for _, name := range captured(gemName(), text) {
		if gemTool().MatchString(name) {
			most = wantsTools
		} else if !gemRunner().MatchString(name) {
			return needsLibraries
		}
	}
	if strings.Contains(text, "eval_gemfile") || strings.Contains(text, ".extensions") {
		return needsLibraries
	}
	return most
}

func bundlerSetup(p project) []string {
	install := p.either("Gemfile.lock", "BUNDLE_FROZEN=true bundle install", "bundle install")
	if p.rubyAppetite() == needsLibraries {
		return []string{install}
	}
	return []string{install + " --local 2>/dev/null || " + orOffline(install, "gem specification --remote rake name", "ruby --version")}
}

func (p project) usesRSpec() bool {
	return p.has("spec") && (p.has(".rspec") || !strings.Contains(strings.ToLower(p.text("spec/spec_helper.rb", "Gemfile")), "minitest"))
}

// rubyLoader runs the tests of Minitest or test-unit with no Rakefile, which may load tools that are missing.
func (p project) rubyLoader() string {
	dir := p.first("test", "spec")
	if dir == "" || len(p.matching(dir+"/*.rb", dir+"/*/*.rb")) == 0 {
		return ""
	}
	return "ruby -Ilib -I" + dir + ` -e 'Dir["./` + dir + `/**/{test_*,*_test,*_spec}.rb"].sort.each { |f| require f }.any? or abort "no tests"' -- -v`
}

func bundlerCheck(p project) string {
	bundled, bare := p.rubyLoader(), p.rubyLoader()
	switch {
	case p.usesRSpec():
		bundled, bare = "rspec", "rspec"
	case p.has("Rakefile") && (bundled == "" || rakeTests().Match(p.read("Rakefile"))):
		bundled = "rake test TESTOPTS=-v"
	case bundled == "":
		return ""
	}
	if p.rubyAppetite() == needsLibraries || bare == "" {
		return "bundle exec " + bundled
	}
	return "if bundle check >/dev/null 2>&1; then bundle exec " + bundled + "; else " + bare + "; fi"
}

// rubyCheck is for a project with no Gemfile.
func rubyCheck(p project) string {
	switch {
	case p.usesRSpec() && len(p.matching("spec/*_spec.rb", "spec/*/*_spec.rb")) > 0:
		return "rspec"
	case rakeTests().Match(p.read("Rakefile")):
		return "rake test TESTOPTS=-v"
	case len(p.matching("test/test_*.rb", "test/*_test.rb", "test/*/test_*.rb", "test/*/*_test.rb", "spec/*_spec.rb")) > 0:
		return p.rubyLoader()
	}
	return ""
}
