package ecosystem

import "github.com/drydock/drydock/internal/sandbox"

// A sandbox can write only in its home, so that is where "npm install -g" and its like must install. What they put
// there is then in the snapshot.
const (
	userPrefix  = sandbox.Home + "/.local"
	gemHome     = sandbox.Home + "/.gem-home"
	pnpmHome    = sandbox.Home + "/.pnpm-home"
	corepackBin = sandbox.Home + "/.corepack-bin"
)

// GlobalEnv makes global installs go to the home directory. An image's own value for one of these stands.
var GlobalEnv = []string{
	"NPM_CONFIG_PREFIX=" + userPrefix,
	"PNPM_HOME=" + pnpmHome,
	"GEM_HOME=" + gemHome,
	"PIP_BREAK_SYSTEM_PACKAGES=1", // pip then installs for the user, as it does wherever it cannot write.
}

// GlobalPath has the directories in which global installs put their programs.
var GlobalPath = []string{
	userPrefix + "/bin", corepackBin, pnpmHome, pnpmHome + "/bin", gemHome + "/bin",
	sandbox.Home + "/.yarn/bin", sandbox.Home + "/.bun/bin", sandbox.Home + "/.deno/bin", sandbox.Home + "/go/bin", sandbox.Home + "/.cargo/bin",
	sandbox.Home + "/.dotnet/tools", sandbox.Home + "/.composer/vendor/bin",
}

// PrepareGlobals is a script to run before setup. "corepack enable" writes beside the first corepack on PATH, and has
// no variable for another place.
const PrepareGlobals = `corepack=$(command -v corepack) || exit 0
test -e ` + corepackBin + `/corepack || { mkdir -p ` + corepackBin + ` && ln -s "$corepack" ` + corepackBin + `/corepack; }`
