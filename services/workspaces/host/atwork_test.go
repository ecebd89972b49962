package host

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/drydock/drydock/pkg/workspace"
)

func TestWorkIsEitherSparedOrNeverBegun(t *testing.T) {
	var s space
	s.alive, s.end = context.WithCancelCause(t.Context())
	helper := session{Session: workspace.Session{Name: "helper"}}
	first, firstErr := s.beginWork("a command", helper)
	second, secondErr := s.beginWork("a command", helper)
	if err := errors.Join(firstErr, secondErr); err != nil {
		t.Fatal(err)
	}
	first()
	if err := s.suspend(true); fmt.Sprint(err) != "suspending would stop a command of helper" || s.alive.Err() != nil {
		t.Fatalf("with one at work: %v, and %v", err, s.alive.Err())
	}
	second()
	if err := s.suspend(true); err != nil {
		t.Fatal(err)
	}
	if _, err := s.beginWork("the turn", helper); !errors.Is(err, errSuspended) {
		t.Errorf("once it is being suspended: %v", err)
	}
}
