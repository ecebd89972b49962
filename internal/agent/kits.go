package agent

import (
	"github.com/drydock/drydock/internal/agent/kit"
	"github.com/drydock/drydock/internal/sandbox"
)

// The versions that images get are those that the agents' tests run. To renew a digest:
// npm view NAME@VERSION dist.integrity
const (
	claudeVersion   = "2.1.358"
	codexVersion    = "0.177.3"
	geminiVersion   = "0.72.0"
	opencodeVersion = "1.19.5"
)

// needsBash is for an agent that would start without it, and be paid for a turn in which no command runs.
var needsBash = []kit.Need{{Path: "bash", What: "bash"}}

func claudeKit() *kit.Kit {
	build := func(platform, integrity string) kit.Build {
		return kit.Build{
			Entry: "claude", Needs: needsBash,
			Package: kit.Package{Name: "@anthropic-ai/claude-code-linux-" + platform, Version: claudeVersion, Integrity: integrity},
		}
	}
	return &kit.Kit{Program: "claude", Version: claudeVersion, Builds: map[sandbox.Platform]kit.Build{
		kit.AMD64:     build("x64", "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA=="),
		kit.AMD64Musl: build("x64-musl", "sha512-4tCEWyxuCRkLzTjMtkGpLcbHZPBKBbZ0Wv/EgXGQEln1CGYOmo1Vv6lJ50dzXUAMryX0qF7YQp/BMDDna7eqxA=="),
		kit.ARM64:     build("arm64", "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg=="),
		kit.ARM64Musl: build("arm64-musl", "sha512-5Pep2fW9+VIUCm02ZZGPMealGtbLFRvCQQFboxEml0q3SxGb4UXFzBtRb5LKW27aqBVRjmW40K/06P6ADmOGdA=="),
	}}
}

// codexKit is static, so it runs with any C library.
func codexKit() *kit.Kit {
	build := func(platform, target, integrity string) kit.Build {
		return kit.Build{
			Entry:   "vendor/" + target + "-unknown-linux-musl/bin/codex",
			Package: kit.Package{Name: "@openai/codex", Version: codexVersion + "-linux-" + platform, Integrity: integrity},
		}
	}
	return &kit.Kit{Program: "codex", Version: codexVersion, Builds: map[sandbox.Platform]kit.Build{
		{Arch: "amd64"}: build("x64", "x86_64", "sha512-l6avzBA53njl5CfebGNa2PN/sYb7QrNMgb598P9SRgpGmemNGVrt3IeW8Ov4ZCsZdMzkoZvl897mBzR+RjzRmg=="),
		{Arch: "arm64"}: build("arm64", "aarch64", "sha512-UKpOueFYuSQzb9g004tLHgrGbTTBSQ9NVU5AOLxI+urQkaXayKKrEUj5SJtnmdmm8ADSboSICNIT3EUplwoXPA=="),
	}}
}

func geminiKit() *kit.Kit {
	const integrity = "sha512-xPmxRGr5Aur4/Kru8qdLNYxpXgc68UcHeQiu4Kt96HqH+5SMU32ND66tZCtgTkYeCC2uKrGP6MzIepOk/yl5ww=="
	return &kit.Kit{Program: "gemini", Version: geminiVersion, Builds: map[sandbox.Platform]kit.Build{{}: {
		Entry: "bundle/gemini.js", Script: true, Needs: needsBash,
		Package: kit.Package{Name: "@google/gemini-cli", Version: geminiVersion, Integrity: integrity},
	}}}
}

// opencodeKit has the builds that need no AVX2, since the box's processor is not known.
func opencodeKit() *kit.Kit {
	build := func(platform, integrity string, needs ...kit.Need) kit.Build {
		return kit.Build{Entry: "bin/opencode", Needs: needs, Package: kit.Package{Name: "opencode-linux-" + platform, Version: opencodeVersion, Integrity: integrity}}
	}
	library := kit.Need{Path: "/usr/lib/libstdc++.so.6", What: "libstdc++"}
	return &kit.Kit{Program: "opencode", Version: opencodeVersion, Builds: map[sandbox.Platform]kit.Build{
		kit.AMD64:     build("x64-baseline", "sha512-9kA+st3XXtCXMPx5f3Ld1u19uoHTO2u2Btt8a2cqhJ4GIqVbD1mXLevj3LHFEmtuQoFGk+UstGnl38sCqXj5sQ=="),
		kit.AMD64Musl: build("x64-baseline-musl", "sha512-kwt6hmTaI6nujjAzdAkXv3j2rDzXNOMfMk8Jf8bwacHtwUl8CWA2psDVg3nWyb4zByAa6F1jSIlmHCPHBq1K/Q==", library),
		kit.ARM64:     build("arm64", "sha512-u2HFRI6v1nNMVKiV34An8XrGBxJeZ+RCg2tYu3SqlGODKqKsr5RoEbaX1tnsfGb+rETh9AJVX9kS8dSZXPufsA=="),
		kit.ARM64Musl: build("arm64-musl", "sha512-YxvpVPJ/jeevV93DVRiuOVbhkoJAuwQUadPDHPaw65aZkAKZ6OE7XySwCS+Rjlhzt7fPryisvAOjUtZkwfMBuQ==", library),
	}}
}
