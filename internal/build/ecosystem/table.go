package ecosystem

var (
	node = &family{
		manifests: []string{"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs",
			"yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml", ".npmrc", "patches/*.patch", "*.prisma", "binding.gyp"},
		anywhere: []string{"node_modules", ".nyc_output"},
		env:      []string{"npm_config_update_notifier=false", "npm_config_fund=false", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0", "YARN_ENABLE_TELEMETRY=0"},
		markers:  []string{"package.json"},
		sources:  []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"},
		members:  nodeMembers, leavesTests: nodeLeavesTests, compile: nodeCompile, packageName: nodeName,
	}
	python = &family{
		manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "*requirements*.txt", "requirements/*.txt", "constraints*.txt"},
		anywhere:  []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".venv", "*.egg-info"},
		junit:     ".pytest_cache/junit.xml",
		bin:       ".venv/bin",
		env:       []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "POETRY_VIRTUALENVS_IN_PROJECT=true", "UV_LINK_MODE=copy"},
		markers:   []string{"pyproject.toml", "setup.py", "requirements.txt", "pytest.ini", "uv.lock", "poetry.lock"},
		sources:   []string{".py"},
		members:   uvMembers, absorbs: pythonAbsorbs, compile: pythonCompile,
	}
	golang = &family{
		manifests: []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
		markers:   []string{"go.mod", "go.work"}, sources: []string{".go"}, members: goMembers, linked: goLinked, packageName: goName, fetchesItself: true,
	}
	rust = &family{
		manifests: []string{"Cargo.toml", "Cargo.lock", ".cargo/config.toml", "rust-toolchain*"}, beside: []string{"target"},
		markers: []string{"Cargo.toml"}, sources: []string{".rs"}, members: cargoMembers,
	}
	maven = &family{
		manifests: []string{"pom.xml", ".mvn/**"}, beside: []string{"target", "*/target"}, junit: "**/target/surefire-reports/TEST-*.xml",
		markers: []string{"pom.xml"}, sources: jvmSources, members: mavenMembers,
	}
	gradle = &family{
		manifests: []string{"*.gradle", "*.gradle.kts", "gradle.properties", "*.lockfile", "gradle/*.toml", "gradle/wrapper/*"},
		anywhere:  []string{".gradle"}, beside: []string{"build", "*/build"}, junit: "**/build/test-results/**/TEST-*.xml",
		markers: append([]string{"build.gradle", "build.gradle.kts"}, gradleSettings...), sources: jvmSources, absorbs: gradleAbsorbs,
	}
	ruby = &family{
		manifests: []string{"Gemfile", "Gemfile.lock", "*.gemspec"}, env: []string{"GEM_HOME=/home/agent/.gems"},
		markers: []string{"Gemfile"}, sources: []string{".rb"},
	}

	jvmSources = []string{".java", ".kt", ".scala", ".groovy"}
)

// LocalBuilds are globs of the files in Caches that are built from the project. uv goes by a project's
// manifest to tell whether its wheel is current.
var LocalBuilds = []string{".cache/uv/sdists-*/{path,editable}/**"}

// otherCaches are those that no row hands on to another snapshot: builds, toolchains and browsers.
var otherCaches = []string{".cache/go-build", ".cache/node", ".cache/node-gyp", ".cache/ms-playwright", ".cache/puppeteer", ".cache/Cypress", ".rustup"}

// table has one row for each package manager.
var table = []row{
	{name: "bun", family: node, match: usesNode("bun"), setup: bunSetup, tool: true, check: nodeCheck("bun run test"), caches: []string{".bun/install/cache", npmCache}},
	{name: "pnpm", family: node, match: usesNode("pnpm"), setup: pnpmSetup, tool: true, check: nodeCheck("pnpm test"), caches: []string{".local/share/pnpm/store", ".cache/pnpm", npmCache}},
	{name: "yarn", family: node, match: usesNode("yarn"), setup: yarnSetup, tool: true, check: nodeCheck("yarn run test"), caches: []string{".cache/yarn", ".yarn/berry/cache", npmCache}},
	{name: "npm", family: node, match: usesNode("npm"), setup: npmSetup, check: nodeCheck("npm test"), caches: []string{npmCache}},

	{name: "uv", family: python, match: when("uv.lock"), setup: uvSetup, tool: true, check: pythonCheck, caches: []string{".cache/uv", ".local/share/uv/python", pipCache}},
	{name: "poetry", family: python, match: usesPoetry, setup: poetrySetup, tool: true, check: pythonCheck, caches: []string{".cache/pypoetry/artifacts", ".cache/pypoetry/cache", pipCache}},
	{name: "pip", family: python, match: usesPip, setup: pipSetup, tool: true, check: pythonCheck, caches: []string{pipCache}},

	{
		name: "go", family: golang, match: when("go.mod", "go.work"), caches: []string{"go/pkg/mod", "go/pkg/sumdb"},
		setup: goSetup, warm: goWarm, check: goCheck,
	},
	{
		name: "cargo", family: rust, match: when("Cargo.toml"), caches: []string{".cargo/registry", ".cargo/git"},
		setup: func(p project) []string {
			return []string{p.either("Cargo.lock", "cargo fetch --locked", "cargo fetch")}
		},
		check: func(project) string { return "cargo test --workspace --no-fail-fast" },
	},
	{
		name: "maven", family: maven, match: when("pom.xml"), caches: []string{".m2/repository", ".m2/wrapper"},
		// With -fn, a project that does not compile yet, or whose modules need each other, still gets a workspace.
		setup: func(p project) []string {
			return []string{p.either("mvnw", "sh ./mvnw", "mvn") + " -B -q -fn dependency:go-offline"}
		},
		check: func(p project) string { return p.either("mvnw", "sh ./mvnw", "mvn") + " -B test" },
	},
	{
		name: "gradle", family: gradle, match: when(gradle.markers...),
		caches: []string{".gradle/caches/modules-2", ".gradle/wrapper"},
		setup: func(p project) []string {
			return []string{p.either("gradlew", "sh ./gradlew", "gradle") + " --no-daemon -q dependencies >/dev/null"}
		},
		check: func(p project) string {
			return p.either("gradlew", "sh ./gradlew", "gradle") + " --no-daemon --no-build-cache --continue cleanTest test"
		},
	},
	{
		name: "bundler", family: ruby, match: when("Gemfile"), caches: []string{".gems", ".bundle/cache"},
		setup: func(p project) []string {
			return []string{p.either("Gemfile.lock", "BUNDLE_FROZEN=true bundle install", "bundle install")}
		},
		check: func(p project) string {
			if p.has("spec") {
				return "bundle exec rspec"
			}
			return p.either("Rakefile", "bundle exec rake test", "")
		},
	},
}
