// Package receipt signs and checks what a run found.
//
// A receipt is an in-toto statement whose subject is the patch, in a DSSE envelope signed with the
// installation's Ed25519 key. Its predicate binds the base commit, the order, the checks and the verdict.
package receipt

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/drydock/drydock/verdict/v1"
)

// Statement is what a receipt says.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// Subject is the patch.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// Predicate is what was found about the patch.
type Predicate struct {
	Run         string     `json:"run"`
	Source      string     `json:"source"`
	BaseCommit  string     `json:"baseCommit"`
	Snapshot    string     `json:"snapshot"`
	OrderSHA256 string     `json:"orderSha256"`
	Checks      []Check    `json:"checks"`
	Status      run.Status `json:"status"`
	Reason      run.Reason `json:"reason,omitempty"`
	ReviewFiles []string   `json:"reviewFiles,omitempty"`
	Proof       *Proof     `json:"proof,omitempty"`
	Reused      []string   `json:"reused,omitempty" doc:"The work that was not done again, such as the tests that the patch cannot reach."`
}

// Proof is whether the tests need the patch.
type Proof struct {
	Status  run.ProofStatus `json:"status"`
	Tests   []string        `json:"tests,omitempty"`
	Summary string          `json:"summary" doc:"In words, like: passed, proven by TestCenturies."`
}

// Check is one check and how it ended.
type Check struct {
	Name     string     `json:"name"`
	Command  string     `json:"command,omitempty"`
	Status   run.Status `json:"status"`
	ExitCode int        `json:"exitCode"`
}

// For returns the statement that a run supports.
func For(r run.Run, o order.Order, prepared run.Prepared, patch digest.Ref) Statement {
	digest := sha256.Sum256(o.JSON())
	p := Predicate{
		Run: r.ID, Source: r.Source, BaseCommit: r.BaseCommit, Snapshot: prepared.Snapshot, OrderSHA256: hex.EncodeToString(digest[:]),
		Checks: []Check{}, Status: r.Status, Reason: r.Reason, ReviewFiles: r.ReviewFiles, Reused: r.Reused,
	}
	if r.Proof != nil {
		p.Proof = &Proof{Status: r.Proof.Status, Tests: append([]string(nil), r.Proof.Tests...), Summary: string(r.Status) + ", " + r.Proof.Headline()}
	}
	for _, c := range r.Checks {
		p.Checks = append(p.Checks, Check{Name: c.Name, Command: c.Command, Status: c.Status, ExitCode: c.ExitCode})
	}
	subject := Subject{Name: run.PatchFile, Digest: map[string]string{"sha256": patch.SHA256}}
	return Statement{Type: statementType, Subject: []Subject{subject}, PredicateType: predicateType, Predicate: p}
}

// Sign returns the receipt for a statement.
func Sign(ctx context.Context, private ed25519.PrivateKey, s Statement) ([]byte, error) {
	payload, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	signer, err := dsse.NewEnvelopeSigner(key{private: private, public: private.Public().(ed25519.PublicKey)})
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(ctx, payloadType, payload)
	if err != nil {
		return nil, fmt.Errorf("sign the receipt: %w", err)
	}
	return json.MarshalIndent(envelope, "", "  ")
}

// Open checks a receipt's signature, and returns what it says.
func Open(ctx context.Context, public ed25519.PublicKey, receipt []byte) (s Statement, err error) {
	var envelope dsse.Envelope
	if err := json.Unmarshal(receipt, &envelope); err != nil || envelope.PayloadType != payloadType {
		return s, errors.New("the receipt is not a DSSE envelope around an in-toto statement")
	}
	verifier, err := dsse.NewEnvelopeVerifier(key{public: public})
	if err != nil {
		return s, err
	}
	if _, err := verifier.Verify(ctx, &envelope); err != nil {
		return s, errors.New("the receipt's signature is not this installation's, or the receipt was altered")
	}
	payload, err := envelope.DecodeB64Payload()
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(payload, &s)
}

// Supports returns an error unless the signed statement s says what the run's records, want, do.
// A run whose publishing failed or was canceled has another status than the verdict that was signed.
func (s Statement) Supports(want Statement) error {
	if want.Predicate.Status == run.Error || want.Predicate.Status == run.Canceled {
		want.Predicate.Status, want.Predicate.Reason = s.Predicate.Status, s.Predicate.Reason
	}
	if s.Predicate.Proof != nil && want.Predicate.Proof != nil { // It only puts the rest in words, which a later release may choose otherwise.
		want.Predicate.Proof.Summary = s.Predicate.Proof.Summary
	}
	switch {
	case !reflect.DeepEqual(s.Subject, want.Subject):
		return errors.New("the receipt is for another patch")
	case s.Predicate.OrderSHA256 != want.Predicate.OrderSHA256:
		return errors.New("the receipt is for another order")
	case !reflect.DeepEqual(s, want):
		return errors.New("the receipt has another base, other checks or another verdict than the run's record")
	}
	return nil
}

// key adapts Ed25519 to the DSSE library.
type key struct {
	private ed25519.PrivateKey
	public  ed25519.PublicKey
}

func (k key) Sign(_ context.Context, data []byte) ([]byte, error) {
	return ed25519.Sign(k.private, data), nil
}

func (k key) Verify(_ context.Context, data, signature []byte) error {
	if !ed25519.Verify(k.public, data, signature) {
		return errors.New("bad signature")
	}
	return nil
}

func (k key) KeyID() (string, error) { return dsse.SHA256KeyID(k.public) }

func (k key) Public() crypto.PublicKey { return k.public }
