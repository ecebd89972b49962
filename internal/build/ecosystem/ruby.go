package ecosystem

func init() {
	register(&family{
		rank: 7, markers: []string{"Gemfile"}, sources: []string{".rb"}, env: []string{"GEM_HOME=/home/agent/.gems"},
	}, &row{
		name: "bundler", caches: []string{".gems", ".bundle/cache"},
		setup: func(p project) []string {
			return []string{p.either("Gemfile.lock", "BUNDLE_FROZEN=true bundle install", "bundle install")}
		},
		check: func(p project) string {
			if p.has("spec") {
				return "bundle exec rspec"
			}
			return p.either("Rakefile", "bundle exec rake test", "")
		},
		Traits: Traits{
			Manifests: []string{"Gemfile", "*.gemspec"}, Locks: []string{"Gemfile.lock"},
			Hosts:    []string{"rubygems.org", "index.rubygems.org"},
			Programs: []string{"ruby", "bundle"},
			Installs: []string{`bundle (install|config)`, `bundle$`, `gem install`},
			Checks:   []string{`rspec|rubocop|rake`},
		},
	})
}
