package report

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

func TestATagWithEndlessAttributesIsRefused(t *testing.T) {
	err := new(Report).ReadJUnit(strings.NewReader("<testsuite><a " + strings.Repeat(`a="" `, maxAttributes+1) + "/></testsuite>"))
	if err == nil || !strings.Contains(err.Error(), "attributes") {
		t.Fatal(err)
	}
}
