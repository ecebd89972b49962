package patch_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change/patch"
)

const mixed = `diff --git a/a b/a
index 11..22 100644
--- a/a
+++ b/a
@@ -1 +1 @@
-old mode 1
+rename to x
diff --git "a/\303\251" "b/\303\251"
new file mode 100755
index 00..33
diff --git a/b c b/d
similarity index 100%
rename from b c
rename to d
diff --git a/e b/e
old mode 100644
new mode 100755
diff --git a/f b/f
deleted file mode 120000
index 44..00
`

func TestSections(t *testing.T) {
	sections, err := patch.Sections(strings.NewReader(mixed), int64(len(mixed)))
	var got []string
	for _, s := range sections {
		got = append(got, fmt.Sprint(s.Old, s.New))
	}
	want := "{a 100644 11} {a 100644 22}|{  } {é 100755 33}|{b c  } {d  }|{e 100644 } {e 100755 }|{f 120000 44} {  }"
	if err != nil || strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzSectionsMakeUpThePatch(f *testing.F) {
	f.Add(mixed)
	f.Add("")
	f.Fuzz(func(t *testing.T, rest string) {
		text := "diff --git " + rest
		sections, err := patch.Sections(strings.NewReader(text), int64(len(text)))
		var joined strings.Builder
		for _, s := range sections {
			_, _ = io.Copy(&joined, s.Text())
		}
		if err != nil || joined.String() != text {
			t.Errorf("got %q, %v", joined.String(), err)
		}
	})
}
