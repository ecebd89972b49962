package docker

import (
	"os/exec"
	"strings"
	"testing"
)

func TestARunWithHereDocumentsDoesTheSameOnOneLine(t *testing.T) {
	for run, want := range map[string]string{
		"RUN cat <<'EOF' && echo after\n# it's $A \\n\\\n\nFROM x\nEOF\n":   "# it's $A \\n\\\n\nFROM x\nafter\n",
		"run A=b; \\\n# why\n  cat <<ONE; cat <<-\"2\"\n$A\nONE\n\t$A\n\t2": "b\n$A\n",
		"RUN <<EOF\necho a\necho %s\nEOF\n":                                 "a\n%s\n",
	} {
		flat := flatten(run)
		line, rest, _ := strings.Cut(flat, "\n")
		got, err := exec.Command("sh", "-c", strings.TrimPrefix(line, "RUN ")).CombinedOutput()
		if err != nil || string(got) != want || strings.TrimSpace(rest) != "" {
			t.Errorf("%q became %q, which printed %q: %v", run, flat, got, err)
		}
	}
}

func TestOtherInstructionsAreNotFlattened(t *testing.T) {
	const dockerfile = "FROM x\n# RUN cat <<A\nRUN echo 'cat <<A' \"b <<A\" $((1<<A)) <<<A\nRUN cat <<UNENDED\nENV B=c \\\n RUN cat <<A\nA\nRUN a \\"
	if got := flatten(dockerfile); got != dockerfile {
		t.Errorf("got %q", got)
	}
}
