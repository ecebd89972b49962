package local

import (
	"os"
	"strings"
)

const profileFile = "/etc/apparmor.d/drydock"

// appArmorRestricts is true on a stock Ubuntu 24.04, where a user namespace can be made but gives no capabilities.
func appArmorRestricts() bool {
	return sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1" && os.Geteuid() != 0
}

func (f *Finding) blameAppArmor() {
	binary, _ := os.Executable() // Without a path there is no remedy.
	f.Detail = "AppArmor keeps user namespaces from programs that have no profile (" + f.Detail + ")"
	f.Fix, f.Remedy = appArmorFix(binary)
}

// appArmorFix allows one path, and never advises the sysctl, which would allow every program.
func appArmorFix(binary string) (string, *Remedy) {
	if binary == "" || strings.Contains(binary, "/go-build") || strings.Contains(binary, "\n") {
		return `A profile is for one path, and "go run" gives the binary a new one each time. Install it, and run: drydock doctor --fix`, nil
	}
	var literal strings.Builder
	for _, b := range []byte(binary) {
		if strings.IndexByte(`\"*?[]{}^`, b) >= 0 {
			literal.WriteByte('\\')
		}
		literal.WriteByte(b)
	}
	remedy := &Remedy{
		File:    profileFile,
		Content: "abi <abi/4.0>,\ninclude <tunables/global>\nprofile drydock \"" + literal.String() + "\" flags=(unconfined) {\n  userns,\n}\n",
		Load:    []string{"apparmor_parser", "-r", profileFile},
	}
	return "Allow this one program with drydock doctor --fix, which offers to run:\n\n" + remedy.String(), remedy
}
