package hostview

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

var (
	systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}
	systemPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}
)

// etcNames are the entries of /etc that programs need and that hold no secret.
// /etc/profile is not among them because it resets PATH.
var etcNames = []string{
	"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*", "ca-certificates", "crypto-policies",
	"os-release", "debian_version", "lsb-release", "*-release", "localtime", "timezone", "locale.alias",
	"protocols", "services", "mime.types", "magic", "shells", "inputrc", "terminfo", "fonts",
	"java", "java-*", "java[0-9]*", "jvm", "python3*", "perl", "php", "php.d", "php.ini", "R", "mono", "dotnet", "clang",
	"ImageMagick-*", "chromium.d",
}

// etcPaths are safe parts of directories that also hold keys or passwords.
var etcPaths = []string{
	"ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf",
	"pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf",
	"maven/m2.conf", "maven/logging", "m2.conf",
}

// secretFiles can hold a registry's credentials, relative to a prefix such as
// /usr/local. The value is an empty file of that format.
var secretFiles = map[string]string{
	"etc/npmrc":                     "",
	"etc/yarnrc":                    "",
	"etc/pip.conf":                  "",
	"etc/gitconfig":                 "",
	"etc/gemrc":                     "",
	"pip.conf":                      "",
	"share/pip/pip.conf":            "",
	"conf/settings.xml":             "<settings/>\n",
	"share/maven/conf/settings.xml": "<settings/>\n",
}

// secretDirs lie inside the system directories and hold services' settings.
var secretDirs = []string{"/usr/local/etc/ssh", "/usr/local/etc/ssl/private", "/usr/local/var", "/usr/src", "/usr/local/src"}

var generated = map[string]string{
	"/etc/passwd": fmt.Sprintf("root:x:0:0:root:/root:/bin/false\nagent:x:%d:%d:agent:%s:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n",
		jail.UID, jail.GID, wire.Home),
	"/etc/group":         fmt.Sprintf("root:x:0:\nagent:x:%d:\nnogroup:x:65534:\n", jail.GID),
	"/etc/hostname":      jail.Hostname + "\n",
	"/etc/hosts":         "127.0.0.1 localhost\n127.0.0.1 " + jail.Hostname + "\n::1 localhost ip6-localhost ip6-loopback\n",
	"/etc/resolv.conf":   "nameserver " + jail.Nameserver + "\n",
	"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}

const processors = "/sys/devices/system/cpu"

// ForImage returns all that a box with an image sees of the host, and the files that replace the image's.
func ForImage() (mounts, files []jail.Node) {
	if resolves(processors) {
		mounts = []jail.Node{{Kind: jail.Bind, Path: processors, Data: processors}}
	}
	for _, path := range []string{"/etc/hostname", "/etc/hosts", "/etc/resolv.conf"} {
		files = append(files, jail.Node{Kind: jail.File, Path: path, Data: generated[path]})
	}
	return mounts, append(files,
		jail.Node{Kind: jail.Symlink, Path: "/etc/mtab", Data: "/proc/self/mounts"},
		jail.Node{Kind: jail.Symlink, Path: "/var/tmp", Data: wire.Tmp})
}

func (b *builder) addSystem() {
	for _, dir := range systemDirs {
		b.show(dir)
	}
	b.cover(b.home)
	b.show(processors)
	b.show("/var/lib/ca-certificates") // Where openSUSE's /etc/ssl points.

	entries, _ := os.ReadDir("/etc")
	for _, entry := range entries {
		if slices.ContainsFunc(etcNames, func(pattern string) bool {
			if pattern[0] != '*' && pattern[0] != entry.Name()[0] { // Matching them all was a fifth of a view's cost.
				return false
			}
			ok, _ := filepath.Match(pattern, entry.Name())
			return ok
		}) {
			b.show("/etc/" + entry.Name())
		}
	}
	for _, path := range etcPaths {
		b.show("/etc/" + path)
	}
	for path, content := range generated {
		b.nodes[path] = jail.Node{Kind: jail.File, Path: path, Data: content}
	}
	b.nodes["/etc/mtab"] = jail.Node{Kind: jail.Symlink, Path: "/etc/mtab", Data: "/proc/self/mounts"}

	b.maskSecrets("/usr")
	b.maskSecrets("/usr/local")
	for _, dir := range secretDirs {
		b.cover(b.resolve(dir, nil))
	}
}

func (b *builder) maskSecrets(prefix string) {
	for name, content := range secretFiles {
		if path := filepath.Join(prefix, name); resolves(path) {
			b.mask(path, content)
		}
	}
}

// inSystem reports whether a resolved path is part of the system directories.
func (b *builder) inSystem(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool {
		homeInside := within(b.home, dir)
		return within(path, dir) && (!homeInside || !within(path, b.home))
	})
}
