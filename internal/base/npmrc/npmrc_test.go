package npmrc

import (
	"maps"
	"strings"
	"testing"
)

const sample = `# a comment
registry = https://a.test/ ; why
ca[]="one\ntwo"
ca[]=three
'//a.test/:_authToken'=${TOKEN}${UNSET?}
//a.test/:_auth="dTpw#=="
`

func getenv(name string) string { return map[string]string{"TOKEN": "t"}[name] }

func TestParse(t *testing.T) {
	want := map[string]string{"registry": "https://a.test/", "ca": "one\ntwo\nthree", "//a.test/:_authToken": "t", "//a.test/:_auth": "dTpw#=="}
	if got := Parse(sample, getenv); !maps.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		plain := Parse(text, getenv)
		if crlf := Parse(strings.ReplaceAll(text, "\n", "\r\n"), getenv); !maps.Equal(plain, crlf) {
			t.Fatalf("%q, and with CRLF %q", plain, crlf)
		}
		if last := Parse(text+"\nregistry=last", getenv); last["registry"] != "last" {
			t.Fatalf("the last line did not count: %q", last)
		}
	})
}
