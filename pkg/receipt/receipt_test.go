package receipt

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// records are what a statement is made from.
type records struct {
	run   run.Run
	order order.Order
	patch digest.Ref
}

func sample() records {
	r := run.Run{ID: "run_1", BaseCommit: "abc", Outcome: run.Outcome{Status: run.Failed}, Checks: []run.Check{{Name: "test", Status: run.Failed, ExitCode: 1}}}
	return records{r, order.Order{TaskPrompt: "Fix it."}, digest.Ref{SHA256: "01"}}
}

func (r records) statement() Statement {
	return For(r.run, r.order, run.Prepared{Snapshot: "02"}, r.patch)
}

func TestOnlyAnUnalteredReceiptOpensAndOnlyWithItsKey(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	other, _, _ := ed25519.GenerateKey(nil)
	signed, err := Sign(t.Context(), private, sample().statement())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Open(t.Context(), public, signed); err != nil || !reflect.DeepEqual(got, sample().statement()) {
		t.Errorf("%v, %+v", err, got)
	}
	if _, err := Open(t.Context(), other, signed); err == nil {
		t.Error("another key opens it")
	}

	passed := sample()
	passed.run.Status = run.Passed
	payload := func(r records) []byte {
		text, _ := json.Marshal(r.statement())
		return base64.StdEncoding.AppendEncode(nil, text)
	}
	if _, err := Open(t.Context(), public, bytes.Replace(signed, payload(sample()), payload(passed), 1)); err == nil {
		t.Error("it opens with another verdict")
	}
}

func TestWhichRecordsAReceiptSupports(t *testing.T) {
	for name, c := range map[string]struct {
		alter   func(*records)
		refusal string
	}{
		"publishing failed later": {func(r *records) { r.run.Status = run.Error }, ""},
		"patch":                   {func(r *records) { r.patch.SHA256 = "03" }, "another patch"},
		"order":                   {func(r *records) { r.order.AllowTestChanges = true }, "another order"},
		"verdict":                 {func(r *records) { r.run.Status = run.Passed }, "another verdict"},
		"base":                    {func(r *records) { r.run.BaseCommit = "def" }, "another base"},
		"checks":                  {func(r *records) { r.run.Checks = nil }, "other checks"},
	} {
		stored := sample()
		c.alter(&stored)
		err := sample().statement().Supports(stored.statement())
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
