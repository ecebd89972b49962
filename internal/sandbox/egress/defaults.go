package egress

import (
	"slices"
	"strings"
)

// defaultHosts are open to downloads whatever the project's language is.
var defaultHosts = []string{
	// Debian, Ubuntu
	"deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com",
	// Alpine
	"dl-cdn.alpinelinux.org",
	// What Cypress, Puppeteer, Playwright and Prisma fetch as they are installed
	"download.cypress.io", "cdn.cypress.io",
	"storage.googleapis.com/chrome-for-testing-public", "storage.googleapis.com/chromium-browser-snapshots",
	"googlechromelabs.github.io/chrome-for-testing", "edgedl.me.gvt1.com/edgedl/chrome", "archive.mozilla.org/pub/firefox",
	"cdn.playwright.dev", "playwright.download.prss.microsoft.com", "playwright.azureedge.net",
	"binaries.prisma.sh",
	// conda
	"conda.anaconda.org", "repo.anaconda.com",
	// Public code, which any package manager may be told to fetch
	"github.com", "api.github.com", "codeload.github.com", "lfs.github.com", "raw.githubusercontent.com",
	"objects.githubusercontent.com", "release-assets.githubusercontent.com", "media.githubusercontent.com",
	"github-cloud.githubusercontent.com", "github-cloud.s3.amazonaws.com",
	"gitlab.com", "bitbucket.org", "api.bitbucket.org", "bbuseruploads.s3.amazonaws.com", "codeberg.org",
}

// defaultPaths returns the path prefixes of host that every box may download from.
func defaultPaths(registries []string, host string) (paths []string) {
	for _, entry := range slices.Concat(defaultHosts, registries) {
		if name, path, _ := strings.Cut(entry, "/"); name == host {
			paths = append(paths, "/"+path)
		}
	}
	if strings.HasSuffix(host, ".archive.ubuntu.com") {
		paths = append(paths, "/ubuntu")
	}
	return paths
}

// IsDefault reports whether every box may download from all of host, given a Policy's Registries.
func IsDefault(registries []string, host string) bool {
	return slices.Contains(defaultPaths(registries, strings.ToLower(host)), "/")
}
