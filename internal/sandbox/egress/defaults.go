package egress

import (
	"slices"
	"strings"
)

// defaultPaths returns the path prefixes of host that every box may download from. A host that
// anyone can rent a part of is listed with the parts that belong to a registry.
func defaultPaths(host string) []string {
	switch host {
	case
		// npm, yarn, pnpm, bun, corepack
		"registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.jsr.io", "jsr.io",
		// Python
		"pypi.org", "pypi.python.org", "files.pythonhosted.org",
		// Go
		"proxy.golang.org", "sum.golang.org", "vuln.go.dev",
		// Rust
		"crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org",
		// Maven, Gradle
		"repo.maven.apache.org", "repo1.maven.org", "maven.google.com",
		"plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org",
		// Ruby
		"rubygems.org", "index.rubygems.org",
		// Debian, Ubuntu
		"deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com",
		// conda
		"conda.anaconda.org", "repo.anaconda.com",
		// GitHub
		"github.com", "api.github.com", "codeload.github.com", "lfs.github.com", "raw.githubusercontent.com",
		"objects.githubusercontent.com", "release-assets.githubusercontent.com", "media.githubusercontent.com",
		"github-cloud.githubusercontent.com", "github-cloud.s3.amazonaws.com",
		// GitLab, Bitbucket, Codeberg
		"gitlab.com", "bitbucket.org", "api.bitbucket.org", "bbuseruploads.s3.amazonaws.com", "codeberg.org":
		return []string{"/"}
	case "nodejs.org":
		return []string{"/dist", "/download"}
	case "go.dev":
		return []string{"/dl"}
	case "dl.google.com":
		return []string{"/go", "/android/maven2", "/dl/android/maven2"}
	case "storage.googleapis.com":
		return []string{"/proxy-golang-org-prod"} // where the Go proxy redirects for large modules
	}
	if strings.HasSuffix(host, ".archive.ubuntu.com") {
		return []string{"/ubuntu"}
	}
	return nil
}

// IsDefault reports whether every box may download from all of host.
func IsDefault(host string) bool { return slices.Contains(defaultPaths(strings.ToLower(host)), "/") }
