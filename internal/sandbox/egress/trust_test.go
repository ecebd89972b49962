package egress

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/testkit/need"
)

func TestAuthorityIsMadeOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ca")
	all := make([]*Authority, 8)
	var wg sync.WaitGroup
	for i := range all {
		wg.Go(func() { all[i] = must(LoadAuthority(dir)) })
	}
	wg.Wait()
	for _, ca := range all {
		if !ca.cert.Equal(all[0].cert) {
			t.Fatal("two authorities were made")
		}
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 || must(files[0].Info()).Mode() != 0o600 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestBundleHoldsTheHostsRootsAndNoKey(t *testing.T) {
	company, ca := must(LoadAuthority(t.TempDir())), must(LoadAuthority(t.TempDir()))
	for _, cafile := range []string{"", filepath.Join(company.dir, "authority.pem")} {
		t.Setenv("npm_config_cafile", cafile)
		files, _, err := ca.Trust("/trust")
		check(err)
		has := func(a *Authority) bool { return bytes.Contains(files[bundleFile], encodeCertificate(a.cert.Raw)) }
		if !has(ca) || has(company) != (cafile != "") || bytes.Contains(files[bundleFile], []byte("PRIVATE KEY")) {
			t.Errorf("with cafile %q the bundle is wrong", cafile)
		}
	}
}

func TestBundleHoldsFedorasRoots(t *testing.T) {
	fedora, ca, machine := must(LoadAuthority(t.TempDir())), must(LoadAuthority(t.TempDir())), t.TempDir()
	roots := filepath.Join(machine, "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem")
	check(os.MkdirAll(filepath.Dir(roots), 0o755))
	check(os.WriteFile(roots, encodeCertificate(fedora.cert.Raw), 0o644))
	here := slices.Clone(systemBundles)
	defer func() { systemBundles = here }()
	for i, file := range here {
		systemBundles[i] = filepath.Join(machine, file)
	}
	files, _, err := ca.Trust("/trust")
	check(err)
	if !bytes.Contains(files[bundleFile], encodeCertificate(fedora.cert.Raw)) {
		t.Error("they are missing")
	}
}

func TestToolchainsTrustTheProxy(t *testing.T) {
	const java = `class Get { public static void main(String[] a) throws Exception { var c = (java.net.HttpURLConnection) java.net.URI.create(a[0]).toURL().openConnection(); c.getResponseCode(); c.getErrorStream().transferTo(System.out); } }`
	// No host is allowed, so the reply is the proxy's own, which a program can read only if it trusts it.
	for program, args := range map[string][]string{
		"curl":    {"-sS"},
		"node":    {"-e", "fetch(process.argv[1]).then(r => r.text()).then(console.log)"},
		"ruby":    {"-rnet/http", "-e", "puts Net::HTTP.get(URI(ARGV[0]))"},
		"java":    {"Get.java"},
		"python3": {"-c", "import http.client as h,ssl,sys; s=ssl.create_default_context(); s.verify_flags|=ssl.VERIFY_X509_STRICT; c=h.HTTPSConnection(sys.argv[1][8:],context=s); c.request('GET','/'); print(c.getresponse().read())"},
	} {
		t.Run(program, func(t *testing.T) {
			dir, b := t.TempDir(), newBox(t, Policy{})
			files, env, err := b.ca.Trust(dir)
			check(err)
			files["Get.java"] = []byte(java)
			for name, content := range files {
				check(os.WriteFile(filepath.Join(dir, name), content, 0o644))
			}
			url := "https://" + strings.Replace(b.port("localhost:443"), "127.0.0.1", "localhost", 1)
			cmd := exec.CommandContext(t.Context(), need.Program(t, program), append(args, url)...)
			cmd.Dir, cmd.Env = dir, slices.Concat(env, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")})
			out, _ := cmd.CombinedOutput()
			contains(t, string(out), "drydock: refused localhost:443")
		})
	}
}

func BenchmarkTrust(b *testing.B) {
	ca := must(LoadAuthority(b.TempDir()))
	for b.Loop() {
		_, _, err := ca.Trust("/trust")
		check(err)
	}
}
