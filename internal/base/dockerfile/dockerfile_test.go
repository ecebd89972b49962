package dockerfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestImages(t *testing.T) {
	for text, want := range map[string]string{
		"ARG TAG=1\nFROM host.test/img:${TAG}":                                    "[host.test/img:1] []",
		"ARG H=host.test\nARG H I=\"$H/a b\" J='c'\nFROM ${I%?b}:${NONE:-$J}":     "[host.test/a:c] []",
		"ARG V=1.2\nFROM a:${V//./-}":                                             "[a:1-2] []",
		"ARG T=1\nFROM a\nARG T=2\nFROM b:$T":                                     "[a b:1] []",
		"from \\\n # why\n\n --platform=$BUILDPLATFORM \\\n a":                    "[a] []",
		"FROM a\nRUN python <<EOF\nfrom os import path\nEOF\nRUN x \\\n FROM b":   "[a] []",
		"FROM a\nRUN echo $((1 << 2))\nFROM b":                                    "[a b] []",
		"FROM a\nRUN cat <<A|sh\nFROM x\nA\nFROM b":                               "[a b] []",
		"FROM a AS One\nFROM one AS two\nFROM scratch\nFROM b AS b":               "[a b] []",
		"FROM a AS s\nCOPY --from=S x y\nCOPY --from=0 x y\nCOPY --from=b:1 x y":  "[a] [b:1]",
		"FROM a AS s\nRUN --mount=type=bind,from=b,target=/b --mount=from=s true": "[a] [b]",
		"# escape=`\nFROM `\n a\nRUN dir c:\\\nFROM b":                            "[a b] []",
		"\uFEFFARG T=1\r\nFROM \\\r\n a:$T\r\n":                                   "[a:1] []",
		"FROM\nFROM ${\nFROM $NONE":                                               "[] []",

		"ARG A=a\n" + strings.Repeat("ARG A=$A$A\n", 64) + "FROM $A":                                                 "[] []",
		"ARG A=aaaaaaaaaaaaaaaa\nFROM " + strings.Repeat("${A//a/", 16) + "a" + strings.Repeat("}", 16) + "\nFROM b": "[b] []",
	} {
		f, err := Parse(text)
		if got := fmt.Sprint(f.Images()); err != nil || got != want {
			t.Errorf("%q: got %s, want %s: %v", text, got, want, err)
		}
	}
}

func TestInstructions(t *testing.T) {
	f, err := Parse("# a\n copy --chown=1 [\"a b\", \\\n \"/\"]\nRUN cat <<A $((1 << 2))\nFROM x\nA\n")
	want := []Instruction{
		{Verb: "COPY", Text: `--chown=1 ["a b",  "/"]`, Flags: []string{"--chown=1"}, Args: []string{"a b", "/"}, Start: 1, Body: 3, End: 3},
		{Verb: "RUN", Text: "cat <<A $((1 << 2))", Flags: []string{}, Args: []string{"cat <<A $((1 << 2))"}, Start: 3, Body: 4, End: 6},
	}
	if err != nil || !reflect.DeepEqual(f.Instructions, want) {
		t.Errorf("got %#v, %v", f.Instructions, err)
	}
}

func TestCommentsAloneAreEmpty(t *testing.T) {
	if _, err := Parse("# FROM a\n\n"); !errors.Is(err, ErrEmpty) {
		t.Error(err)
	}
}
