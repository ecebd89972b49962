package egress

import (
	"crypto/x509"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/npmrc"
)

// systemBundles are where systems keep their roots. The first that exists counts.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora 44 has dropped the next one.
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// bundleVariables each name a file of roots for some toolchain. They are read on the host, to learn
// a company's roots, and set in a box.
var bundleVariables = []string{
	"SSL_CERT_FILE", // OpenSSL, Go, Ruby, Python, uv
	"CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO",
	"NODE_EXTRA_CA_CERTS", // Node and its package managers
	"REQUESTS_CA_BUNDLE",  // requests, poetry, conda
	"PIP_CERT",
	"CARGO_HTTP_CAINFO",
	"BUNDLE_SSL_CA_CERT",
	"CONDA_SSL_VERIFY",
	"DENO_CERT",
	"AWS_CA_BUNDLE",
}

// rootSources is where the host's trusted certificates are.
type rootSources struct {
	files  []string
	inline string
}

func findRoots() rootSources {
	var s rootSources
	add := func(file string) bool {
		info, err := os.Stat(file)
		found := err == nil && info.Mode().IsRegular()
		if found && !slices.Contains(s.files, file) {
			s.files = append(s.files, file)
		}
		return found
	}
	_ = slices.ContainsFunc(systemBundles, add)
	for _, name := range bundleVariables {
		add(os.Getenv(name))
	}
	// Unreadable npm settings add no roots here; learning the registries reports them.
	npm, _ := npmrc.Load()
	add(npm["cafile"])
	s.inline = strings.ReplaceAll(npm["ca"], `\n`, "\n")
	return s
}

// read returns the sources' text, which may hold more than certificates.
func (s rootSources) read() []byte {
	text := []byte(s.inline)
	for _, file := range s.files {
		if data, err := os.ReadFile(file); err == nil {
			text = append(append(text, '\n'), data...)
		}
	}
	return text
}

// hostPool is what servers are verified against: whatever the host's own toolchains would trust.
func hostPool() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(findRoots().read())
	return pool
}
