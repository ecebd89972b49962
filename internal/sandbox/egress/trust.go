package egress

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

const (
	bundleFile     = "ca-bundle.pem"
	truststoreFile = "truststore.jks"
	aptFile        = "apt.conf"
)

// Trust returns the files to put in boxDir, by their names there, and the variables that make a
// box's toolchains trust both this authority and all that the host trusts. boxDir is a path in the
// box, without spaces.
func (a *Authority) Trust(boxDir string) (files map[string][]byte, env []string, err error) {
	sources := findRoots()
	stamp := sha256.New()
	stamp.Write(a.cert.Raw)
	fmt.Fprintln(stamp, sources.inline)
	for _, file := range sources.files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(stamp, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	roots := sync.OnceValue(func() [][]byte { return append(certificates(sources.read()), a.cert.Raw) })

	bundle := path.Join(boxDir, bundleFile)
	files = map[string][]byte{aptFile: fmt.Appendf(nil, "Acquire::https::CaInfo %q;\n", bundle)}
	for name, encode := range map[string]func([][]byte) []byte{bundleFile: encodeBundle, truststoreFile: encodeJKS} {
		cached := filepath.Join(a.dir, fmt.Sprintf("%x-%s", stamp.Sum(nil)[:8], name))
		if files[name], err = os.ReadFile(cached); err == nil {
			continue
		}
		files[name] = encode(roots())
		stale, _ := filepath.Glob(filepath.Join(a.dir, "*-"+name))
		for _, file := range stale {
			os.Remove(file)
		}
		// The copy only saves time, and the directory may be a read-only mount.
		_ = createOnce(cached, files[name])
	}

	for _, name := range bundleVariables {
		env = append(env, name+"="+bundle)
	}
	return files, append(env,
		"npm_config_cafile="+bundle, // a cafile in any npmrc would make npm ignore NODE_EXTRA_CA_CERTS
		"APT_CONFIG="+path.Join(boxDir, aptFile),
		"JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore="+path.Join(boxDir, truststoreFile)+" -Djavax.net.ssl.trustStoreType=JKS",
	), nil
}

// TrustVariables returns the names of the variables that Trust sets.
func TrustVariables() []string {
	return append(slices.Clone(bundleVariables), "npm_config_cafile", "APT_CONFIG", "JAVA_TOOL_OPTIONS")
}

// certificates returns each distinct certificate in PEM text, and so never a key kept beside one.
// Malformed ones are dropped, since one of them makes Java refuse the whole store.
func certificates(text []byte) [][]byte {
	var all [][]byte
	seen := map[string]bool{}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" || seen[string(block.Bytes)] {
			continue
		}
		seen[string(block.Bytes)] = true
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, block.Bytes)
		}
	}
	return all
}

func encodeBundle(roots [][]byte) []byte {
	var out []byte
	for _, der := range roots {
		out = append(out, encodeCertificate(der)...)
	}
	return out
}

// encodeJKS writes a Java key store of trusted certificates, which every JVM reads without a password.
func encodeJKS(roots [][]byte) []byte {
	const magic, version, trustedEntry = 0xfeedfeed, 2, 2
	be := binary.BigEndian
	text := func(out []byte, s string) []byte { return append(be.AppendUint16(out, uint16(len(s))), s...) }
	out := be.AppendUint32(be.AppendUint32(be.AppendUint32(nil, magic), version), uint32(len(roots)))
	for i, der := range roots {
		out = text(be.AppendUint32(out, trustedEntry), "root-"+strconv.Itoa(i))
		out = text(be.AppendUint64(out, 0), "X.509")
		out = append(be.AppendUint32(out, uint32(len(der))), der...)
	}
	// The format's check: the customary password in UTF-16, a fixed phrase, then the content.
	sum := sha1.New()
	for _, c := range []byte("changeit") {
		sum.Write([]byte{0, c})
	}
	sum.Write([]byte("Mighty Aphrodite"))
	sum.Write(out)
	return sum.Sum(out)
}
