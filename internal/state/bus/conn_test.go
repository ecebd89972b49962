package bus_test

import (
	"io"
	"testing"

	"github.com/drydock/drydock/internal/testkit/statetest"
)

func TestWritingFailsOnceTheOtherEndHasClosedAndItsLastPieceCanStillBeRead(t *testing.T) {
	b := statetest.New(t).Bus
	listener, err := b.Listen("streams")
	statetest.Must(t, err)
	defer listener.Close()
	go func() {
		if theirs, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(theirs, "last")
			_ = theirs.Close()
		}
	}()
	ours, err := b.Dial(t.Context(), "streams")
	statetest.Must(t, err)
	defer ours.Close()
	for err == nil {
		_, err = io.WriteString(ours, "anyone there?")
	}
	if got, err := io.ReadAll(ours); string(got) != "last" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}
