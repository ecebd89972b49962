package mirrors

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// host makes a machine with only these files and variables. The home is /home.
func host(t *testing.T, files, env map[string]string) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name != "TMPDIR" && name != "" {
			t.Setenv(name, "") // This puts it back afterwards.
			os.Unsetenv(name)
		}
	}
	root := t.TempDir()
	t.Setenv("HOME", filepath.Join(root, "home"))
	t.Setenv("GOENV", filepath.Join(root, "home/go.env"))
	t.Setenv("npm_config_globalconfig", filepath.Join(root, "etc/npmrc"))
	for name, value := range env {
		t.Setenv(name, value)
	}
	for name, content := range files {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLearn(t *testing.T) {
	type strs = []string
	type table = map[string]string
	secret := basic("u", "SECRET")
	for name, c := range map[string]struct {
		files, env                table
		private, credentials, box strs
		boxFiles                  table
	}{
		"nothing set": {},
		"go": {
			files:       table{"home/go.env": "GOPROXY=https://ignored.test\nGOPRIVATE=corp.test/*\nGOFLAGS=-mod=mod\n"},
			env:         table{"GOPROXY": "https://u:SECRET@go.test/mod|file:///x,proxy.golang.org,direct", "GOSUMDB": "sum.test+key https://sum.test:8443"},
			private:     strs{"go.test:443", "sum.test:8443"},
			credentials: strs{"go.test:443/mod " + secret, "go.test:443 " + secret},
			box:         strs{"GOPROXY=https://go.test/mod|https://proxy.golang.org,direct", "GOSUMDB=sum.test+key https://sum.test:8443", "GOPRIVATE=corp.test/*"},
		},
		"netrc is for mirrors only": {
			files:       table{"home/.netrc": "machine github.com login u password OTHER\nmachine go.test\n login u\n password SECRET\ndefault login u password ANY"},
			env:         table{"GOPROXY": "https://go.test,https://second.test"},
			private:     strs{"go.test:443", "second.test:443"},
			credentials: strs{"go.test:443 " + secret},
			box:         strs{"GOPROXY=https://go.test,https://second.test"},
		},
		"npm": {
			files: table{
				"etc/npmrc":   "registry=https://old.test/\n@corp:registry=https://npm.test/corp/\n",
				"home/.npmrc": "; mine\nregistry = \"http://mirror.test:4873/\"\n//npm.test/corp/:_authToken=${TOKEN}\n//mirror.test:4873/:username=u\n//mirror.test:4873/:_password=U0VDUkVU\n//publish.test/:_authToken=OTHER\n",
			},
			env:         table{"TOKEN": "SECRET"},
			private:     strs{"mirror.test:4873", "npm.test:443"},
			credentials: strs{"npm.test:443/corp Bearer SECRET", "mirror.test:4873 " + secret + " plain"},
			box:         strs{"COREPACK_NPM_REGISTRY=http://mirror.test:4873", "YARN_NPM_REGISTRY_SERVER=http://mirror.test:4873", "YARN_UNSAFE_HTTP_WHITELIST=mirror.test"},
			boxFiles:    table{".npmrc": "@corp:registry=https://npm.test/corp/\nregistry=http://mirror.test:4873/\n"},
		},
		"pip on a forge keeps its token to the index": {
			files:       table{"etc/pip.conf": "[global]\nindex_url: https://py.test/simple\nextra-index-url =\n  https://u:SECRET@gitlab.com/api/v4/projects/1/packages/pypi/simple\n  /wheels\n"},
			private:     strs{"py.test:443"},
			credentials: strs{"gitlab.com:443/api/v4/projects/1/packages/pypi " + secret},
			box:         strs{"PIP_INDEX_URL=https://py.test/simple", "PIP_EXTRA_INDEX_URL=https://gitlab.com/api/v4/projects/1/packages/pypi/simple"},
		},
		"uv": {
			files:       table{"home/.config/uv/uv.toml": "[[index]]\nname = 'my-corp'\nurl = 'https://uv.test/simple'\ndefault = true\n[[index]]\nurl = 'https://more.test/simple'\n"},
			env:         table{"UV_INDEX_MY_CORP_USERNAME": "u", "UV_INDEX_MY_CORP_PASSWORD": "SECRET"},
			private:     strs{"more.test:443", "uv.test:443"},
			credentials: strs{"uv.test:443 " + secret},
			box:         strs{"UV_DEFAULT_INDEX=my-corp=https://uv.test/simple", "UV_INDEX=https://more.test/simple"},
		},
		"debian": {
			files: table{
				"etc/apt/sources.list":             "# deb http://off.test x\ndeb [arch=amd64 trusted=yes] https://apt.test/debian stable main\ndeb http://deb.debian.org/debian stable main",
				"etc/apt/sources.list.d/a.sources": "Types: deb\nURIs: http://one.test/d\n mirror+file:///etc/apt/mirrors\n\nURIs: http://off.test\nEnabled: no\n",
				"etc/apt/sources.list.d/a.save":    "deb http://off.test x",
				"etc/apt/mirrors":                  "https://two.test/d\tpriority:1\n",
				"etc/apt/auth.conf.d/a.conf":       "machine apt.test/debian login u password SECRET\nmachine one.test login u password NOT-OVER-HTTP",
			},
			private:     strs{"apt.test:443", "one.test:80", "two.test:443"},
			credentials: strs{"apt.test:443/debian " + secret, "apt.test:443 " + secret},
		},
		"conda": {
			files:    table{"etc/conda/.condarc": "channel_alias: https://conda.test\n", "home/.condarc": "channels: [conda-forge, 'https://c.test/t/SECRET/team', 'file:///x']\nauto_activate: false\n", "home/.mambarc": "# empty\n"},
			private:  strs{"c.test:443", "conda.test:443"},
			boxFiles: table{".condarc": "channel_alias: https://conda.test\nchannels:\n- conda-forge\n- https://c.test/team\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := learn(host(t, c.files, c.env))
			if err != nil {
				t.Fatal(err)
			}
			var credentials []string
			for _, c := range s.Credentials {
				if c.Header != "Authorization" || !c.DownloadOnly {
					t.Errorf("credential %+v is not a header for downloads", c)
				}
				credentials = append(credentials, c.Host+c.PathPrefix+" "+c.Value+map[bool]string{true: " plain"}[c.PlainHTTP])
			}
			for what, pair := range map[string][2]strs{"private": {s.Private, c.private}, "credentials": {credentials, c.credentials}, "env": {s.Env, c.box}} {
				if !slices.Equal(pair[0], pair[1]) {
					t.Errorf("%s:\n got %q\nwant %q", what, pair[0], pair[1])
				}
			}
			if got, want := fmt.Sprintf("%q", s.Files), fmt.Sprintf("%q", c.boxFiles); got != want {
				t.Errorf("files:\n got %s\nwant %s", got, want)
			}
			if len(s.Downloads) != len(s.Private) {
				t.Errorf("downloads %q do not match %q", s.Downloads, s.Private)
			}
		})
	}
}

func TestMalformedFileIsNamedAndTheRestLearned(t *testing.T) {
	s, err := learn(host(t, map[string]string{"home/.condarc": "channels: [https://u:SECRET@x"}, map[string]string{"GOPROXY": "https://go.test"}))
	if err == nil || !strings.Contains(err.Error(), ".condarc") || strings.Contains(err.Error(), "SECRET") || len(s.Private) != 1 {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestRepositorySettingsAreNotRead(t *testing.T) {
	root := host(t, map[string]string{"repo/.npmrc": "registry=https://repo.test", "repo/.condarc": "channel_alias: https://repo.test"}, map[string]string{"HOME": ""})
	t.Chdir(filepath.Join(root, "repo"))
	if s, err := learn(root); err != nil || len(s.Private) > 0 {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("machine a login \"b\" password c\nmacdef x\n\ndefault")
	f.Add("deb [a=b] http://x y\ndeb [\nURIs: a\n b\nEnabled: no")
	f.Add("[global]\na = b\n c\n:")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) []any { return []any{parseNetrc(text), parseAptSources(text), parseINI(text)} }
		if plain, crlf := read(text), read(strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(plain, crlf) {
			t.Fatalf("%q, and with CRLF %q", plain, crlf)
		}
	})
}
