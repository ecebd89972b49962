package egress

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"io"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/hostport"
)

// The tests in this file make no connection.

func TestMain(m *testing.M) {
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func TestAddressRules(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("203.0.113.9")}
	for kind, addresses := range map[string]string{
		"":             "8.8.8.8 192.0.2.1 198.51.100.1 203.0.113.1 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::808:808",
		"loopback":     "127.0.0.1 127.9.9.9 ::1",
		"private":      "10.0.0.1 172.16.0.1 192.168.1.1 100.100.100.200 fd00:ec2::254",
		"metadata":     "169.254.169.254 168.63.129.16 fe80::1%eth0",
		"multicast":    "224.0.0.1 ff02::1",
		"unspecified":  "0.0.0.0 0.1.2.3 ::",
		"reserved":     "255.255.255.255 192.0.0.192 ::7f00:1 fec0::1 64:ff9b:1::1",
		"Teredo":       "2001::1",
		"this machine": "203.0.113.9 ::ffff:203.0.113.9",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := classify(netip.MustParseAddr(address), own); !strings.Contains(got, kind) || kind == "" && got != "" {
				t.Errorf("%s is %q, want %q", address, got, kind)
			}
		}
	}
}

func TestIPv6FormsAreJudgedAsTheirIPv4(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := [4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address"))
		b[0] = rapid.SampledFrom([]byte{0, 8, 10, 100, 127, 172, 192, 224}).Draw(t, "first")
		for _, form := range [][16]byte{
			{10: 0xff, 0xff, b[0], b[1], b[2], b[3]},
			{1: 0x64, 0xff, 0x9b, 12: b[0], b[1], b[2], b[3]},
			{0x20, 0x02, b[0], b[1], b[2], b[3], 15: 1},
		} {
			if got, want := classify(netip.AddrFrom16(form), nil), classify(netip.AddrFrom4(b), nil); got != want {
				t.Fatalf("%v is %q, want %q", netip.AddrFrom16(form), got, want)
			}
		}
	})
}

func TestGuardOpensWhatItIsTold(t *testing.T) {
	narrow := must(NewGuard([]string{" Git.Internal:443", "", "db.internal", "10.0.0.2:80"}))
	g := narrow.With("more.internal:22")
	for target, want := range map[string]bool{"git.internal.:443": true, "git.internal:22": false, "db.internal:1": true, "more.internal:22": true, "any.test:80": true, "any.test:81": false} {
		err := g.judge(must(hostport.Parse(target, 0)), netip.MustParseAddr("10.0.0.2"))
		if want != (err == nil) || !want && !strings.HasSuffix(err.Error(), "DRYDOCK_ALLOW_PRIVATE="+target) {
			t.Errorf("%s: got %v", target, err)
		}
	}
	if narrow.Opens("more.internal:22") {
		t.Error("With changed the guard it was called on")
	}
	if _, err := NewGuard([]string{"https://git.internal"}); err == nil {
		t.Error("a URL was taken for a host")
	}
}

func TestCheckPattern(t *testing.T) {
	for entry, want := range map[string]string{
		"API.Example.com": "", "*.example.org:8443": "", "192.0.2.1:5432": "", "[2001:db8::1]:22": "",
		"https://me:pw@example.com:8443/v1": "host: example.com:8443", "example.com/v1": "host: example.com",
		"*": "*.example.com", "api.*.com": "*.example.com", "192.0.2.0/24": "range", "*.192.0.2.1": "no names",
		"example.com:0": "not a port", "": "not a host", "bücher.example": "punycode", "127.1": "not a host", "0x7f000001": "not a host",
	} {
		if err := hostport.CheckPattern(entry); (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pw")) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
}

func TestWildcardMatchesWholeLabels(t *testing.T) {
	name := rapid.StringMatching(`[a-cA-C]{1,3}(\.[a-cA-C]{1,3}){0,2}`)
	rapid.Check(t, func(t *rapid.T) {
		suffix, prefix := name.Draw(t, "suffix"), name.Draw(t, "prefix")
		p := must(hostport.ParsePattern("*." + suffix))
		for target, want := range map[string]bool{prefix + "." + suffix: true, prefix + suffix: false, suffix: false, suffix + ".z": false, prefix + "." + suffix + ":22": false} {
			if p.Matches(must(hostport.Parse(strings.ToUpper(target), 443))) != want {
				t.Fatalf("*.%s on %s: want %v", suffix, target, want)
			}
		}
	})
}

func FuzzPattern(f *testing.F) {
	f.Add("*.example.com:8443")
	f.Add("[::1]")
	f.Fuzz(func(t *testing.T, entry string) {
		if e, err := hostport.Parse(entry, 443); err == nil && !must(hostport.ParsePattern(e.String())).Matches(e) {
			t.Errorf("the entry for %v does not allow it", e)
		}
		_ = hostport.CheckPattern(entry)
	})
}

func TestAdmit(t *testing.T) {
	rules := Policy{
		Registries: []string{"registry.npmjs.org", "storage.googleapis.com/proxy-golang-org-prod"},
		Allow:      []string{"open.test", "both.test"},
		Downloads:  []string{"mirror.test"},
		Credentials: []Credential{
			{Host: "model.test", Placeholder: "FAKE", Value: "real/1", Exclusive: true},
			{Host: "gateway.test", PathPrefix: "/llm", Placeholder: "FAKE", Value: "real/1", Exclusive: true},
			{Host: "gitlab.com", Placeholder: "FAKE", Value: "real/1"},
			{Host: "mirror.test", PathPrefix: "/team/", Header: "Authorization", Value: "team", DownloadOnly: true},
			{Host: "mirror.test", Header: "Authorization", Value: "all", DownloadOnly: true},
			{Host: "both.test", Header: "Authorization", Value: "all", DownloadOnly: true},
		},
	}.parse()
	const (
		pack    = "Content-Type: application/x-git-upload-pack-request"
		lfs     = "Content-Type: application/vnd.git-lfs+json"
		refused = "refused"
	)
	// A request is METHOD URL, headers and a body, between bars. What passes is known by its
	// Authorization, X-Api-Key and query.
	for request, want := range map[string]string{
		"GET https://registry.npmjs.org/@a%2fb":                                        "",
		"GET https://registry.npmjs.org/a||body":                                       refused,
		"GET https://registry.npmjs.org:8443/a":                                        refused,
		"PUT https://registry.npmjs.org/a|Authorization: Bearer mine":                  refused,
		"POST https://registry.npmjs.org/-/npm/v1/security/advisories/bulk":            "",
		"POST https://github.com/o/r.git/git-upload-pack|" + pack:                      "",
		"POST https://github.com/o/r.git/git-receive-pack|" + pack:                     refused,
		"GET https://github.com/o/r.git/info/refs?service=git-receive-pack":            refused,
		"POST https://codeberg.org/api/v1/r/contents/git-upload-pack|" + pack:          refused,
		"POST https://api.github.com/gists":                                            refused,
		"GET https://api.github.com/gists|X-HTTP-Method-Override: POST":                refused,
		"GET https://github.com/|Upgrade: websocket":                                   refused,
		"POST https://github.com/r/objects/batch|" + lfs + `|{"operation":"download"}`: "",
		"POST https://github.com/r/objects/batch|" + lfs + `|{"operation":"upload"}`:   refused,
		"GET https://storage.googleapis.com/proxy-golang-org-prod/a.zip":               "",
		"GET https://storage.googleapis.com/proxy-golang-org-prod2/a.zip":              refused,
		"GET https://storage.googleapis.com/proxy-golang-org-prod/%2e%2e/b/a":          refused,
		"GET https://unlisted.test/":                                                   refused,
		"DELETE http://open.test/|Authorization: FAKE":                                 "FAKE",

		"POST https://model.test/|X-Api-Key: FAKE":                        "real/1",
		"POST https://model.test/|Authorization: Bearer FAKE":             "Bearer real/1",
		"POST https://model.test/|Authorization: Basic eDpGQUtF":          "Basic eDpyZWFsLzE=",
		"POST https://model.test/?a=b&key=FAKE":                           "a=b&key=real%2F1",
		"POST https://model.test/":                                        refused,
		"POST https://model.test/|X-Api-Key: mine":                        refused,
		"POST https://model.test/|X-Api-Key: FAKE\nCookie: mine":          refused,
		"POST https://model.test/?key=mine|X-Api-Key: FAKE":               refused,
		"POST https://model.test/|Authorization: Bearer mine FAKE":        refused,
		"POST https://model.test/|X-Api-Key: FAKE\nConnection: x-api-key": refused,
		"TRACE https://model.test/|X-Api-Key: FAKE":                       refused,
		"POST http://model.test/|X-Api-Key: FAKE":                         refused,
		"POST https://gateway.test/llm/v1|X-Api-Key: FAKE":                "real/1",
		"POST https://gateway.test/admin|X-Api-Key: FAKE":                 refused,

		"POST https://gitlab.com/api/v4/x|Authorization: Bearer FAKE": "Bearer real/1",
		"POST https://gitlab.com/api/v4/x|Authorization: Bearer mine": refused,
		"GET https://mirror.test/team/a":                              "team",
		"GET https://mirror.test/teams":                               "all",
		"GET http://mirror.test/team/a":                               "",
		"PUT https://mirror.test/team/a":                              refused,
		"GET https://both.test/":                                      "all",
		"PUT https://both.test/":                                      "",
	} {
		parts := strings.Split(request+"||", "|")
		method, url, _ := strings.Cut(parts[0], " ")
		r := httptest.NewRequest(method, url, strings.NewReader(parts[2]))
		for line := range strings.Lines(parts[1]) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			r.Header.Add(name, value)
		}
		dropHopHeaders(r.Header)
		got := refused
		if _, no := rules.route(must(hostport.Parse(r.Host, schemePort(r.URL.Scheme)))).admit(r, r.TLS != nil); no == nil {
			got = r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.URL.RawQuery
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
}

func TestMaskHoldsHoweverAStreamIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{2,5}`), 1, 2).Draw(t, "secrets")
		chunks := rapid.SliceOf(rapid.StringMatching(`[abc]{1,6}`)).Draw(t, "chunks")
		var readers []io.Reader
		for _, chunk := range chunks {
			readers = append(readers, strings.NewReader(chunk))
		}
		whole := strings.Join(chunks, "")
		got := string(must(io.ReadAll(&maskedReader{mask: newMask(secrets), from: io.MultiReader(readers...)})))
		clean := true
		for _, secret := range secrets {
			clean = clean && !strings.Contains(whole, secret)
			if strings.Contains(got, secret) || len(got) != len(whole) {
				t.Fatalf("%q became %q", whole, got)
			}
		}
		if clean && got != whole {
			t.Fatalf("%q holds no secret, and became %q", whole, got)
		}
	})
}

func TestMaskKeepsTheStartOfASecretFromABrokenStream(t *testing.T) {
	broken := errors.New("broken")
	got, err := io.ReadAll(&maskedReader{mask: newMask([]string{"secret"}), from: io.MultiReader(strings.NewReader("a secre"), iotest.ErrReader(broken))})
	if string(got) != "a " || !errors.Is(err, broken) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x81\x06secret\x82\x7e\x00\x01x\x89\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		frames := &maskedFrames{from: bufio.NewReader(bytes.NewReader(data)), payload: maskedReader{mask: newMask([]string{"secret"}), err: io.EOF}}
		if got, _ := io.ReadAll(frames); len(got) > len(data) {
			t.Errorf("%q grew to %q", data, got)
		}
	})
}

func TestDecisionsAreBounded(t *testing.T) {
	var l ledger
	for port := range 1000 {
		l.refuse(hostport.Endpoint{Host: "a.test", Port: port}, fronting)
	}
	l.allow(route{Endpoint: hostport.Endpoint{Host: "z.test", Port: 443}})
	all := l.list()
	if len(all) != maxDecisions+2 || all[0].Count != 1000-maxDecisions || all[len(all)-1].Host != "z.test" {
		t.Fatalf("got %d decisions, from %+v to %+v", len(all), all[0], all[len(all)-1])
	}
}
