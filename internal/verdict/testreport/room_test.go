package testreport

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAllBatchesShareOneBoundAndEveryTestIsCounted(t *testing.T) {
	const tests = 120_000
	s, name := NewScanner(io.Discard), strings.Repeat("n", 200)
	for i := range tests {
		fmt.Fprintf(s, `{"Action":"pass","Package":"p%d","Test":"%s%d"}`+"\n", i%8, name, i)
	}
	held := 0
	for _, b := range s.batches {
		held += b.weight()
	}
	r, err := s.Close()
	if err != nil || held > maxHeld+1000 || r.Counts().Passed != tests {
		t.Fatalf("held %d bytes, and counted %+v: %v", held, r.Counts(), err)
	}
}

func TestAFailurePastTheBoundKeepsItsName(t *testing.T) {
	s, name := NewScanner(io.Discard), "Test"+strings.Repeat("n", 200)
	for i := range 50_000 {
		fmt.Fprintf(s, "=== RUN   %s%d\n--- PASS: %[1]s%[2]d (0.00s)\n", name, i)
	}
	fmt.Fprint(s, "=== RUN   TestLate\n--- FAIL: TestLate (0.00s)\nFAIL\nFAIL\tp\t1.0s\n")
	r, err := s.Close()
	if failed := r.Failures(); err != nil || r.Unnamed.Passed == 0 || len(failed) != 1 || failed[0].Name != "p.TestLate" {
		t.Fatalf("failures %v, and unnamed %+v: %v", failed, r.Unnamed, err)
	}
}

func TestATagWithEndlessAttributesIsRefused(t *testing.T) {
	err := new(Report).ReadJUnit(strings.NewReader("<testsuite><a " + strings.Repeat(`a="" `, maxAttributes+1) + "/></testsuite>"))
	if err == nil || !strings.Contains(err.Error(), "attributes") {
		t.Fatal(err)
	}
}
