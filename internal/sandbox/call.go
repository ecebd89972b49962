package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"unicode"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// receiver handles the frames of a call that come before its result.
type receiver func(wire.Type, []byte) error

// call makes one call to the runtime. input and receive may be nil. The call
// doesn't wait for a Read of input that is blocked when the result arrives.
func (b *Box) call(ctx context.Context, req wire.Request, input io.Reader, receive receiver) (wire.Result, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if ctx.Err() != nil {
		return wire.Result{}, context.Cause(ctx)
	}
	stream, err := b.session.OpenStream(ctx)
	if err != nil {
		return wire.Result{}, b.broken(ctx, err)
	}
	context.AfterFunc(ctx, func() { _ = stream.Reset() })
	if err := wire.NewWriter(stream).JSON(wire.TypeRequest, req); err != nil {
		return wire.Result{}, b.broken(ctx, err)
	}
	if input != nil {
		go func() {
			// A failed write only means that the runtime needs no more input.
			if _, err := io.Copy(stream, abortingReader{input, abort}); err == nil {
				_ = stream.CloseWrite()
			}
		}()
	}

	frames := wire.NewReader(stream, wire.MaxReply)
	for {
		t, payload, err := frames.Frame()
		switch {
		case err != nil:
			return wire.Result{}, b.broken(ctx, err)
		case t == wire.TypeResult:
			return decodeResult(payload)
		case receive == nil:
			return wire.Result{}, unexpectedFrame(t)
		}
		if err := receive(t, payload); err != nil {
			return wire.Result{}, err
		}
	}
}

// during makes a call that takes effect when it sends Started, and lasts until work returns. Work is done
// even if the call fails.
func (b *Box) during(ctx context.Context, req wire.Request, receive receiver, work func() error) (workErr, callErr error) {
	input, end := io.Pipe()
	started := make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	var calling sync.WaitGroup
	calling.Go(func() {
		defer start()
		_, callErr = b.call(ctx, req, input, func(t wire.Type, payload []byte) error {
			switch {
			case t == wire.TypeStarted:
				start()
				return nil
			case receive == nil:
				return unexpectedFrame(t)
			}
			return receive(t, payload)
		})
	})
	<-started
	workErr = work()
	_ = end.Close() // It never fails.
	calling.Wait()
	return workErr, callErr
}

// broken explains why a stream failed.
func (b *Box) broken(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case b.closed.Load():
		return ErrClosed
	case b.link.Log != nil:
		if why := b.link.Log(); why != "" {
			return fmt.Errorf("lost the sandbox's runtime: %w: %s", err, printable(why))
		}
	}
	return fmt.Errorf("lost the sandbox's runtime: %w", err)
}

func decodeResult(payload []byte) (wire.Result, error) {
	var result wire.Result
	if err := json.Unmarshal(payload, &result); err != nil {
		return result, fmt.Errorf("read the runtime's answer: %w", err)
	}
	if result.Error != "" {
		return result, &remoteError{message: printable(result.Error), notExist: result.NotExist}
	}
	return result, nil
}

func unexpectedFrame(t wire.Type) error {
	return fmt.Errorf("the runtime sent an unexpected frame of type %d", t)
}

type remoteError struct {
	message  string
	notExist bool
}

func (e *remoteError) Error() string        { return e.message }
func (e *remoteError) Is(target error) bool { return e.notExist && target == fs.ErrNotExist }

// printable makes text from a box, which can quote file names, short and safe
// to show on a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text[:min(len(text), 2048)])
}

// abortingReader fails the call when its input fails, so that the runtime
// doesn't take a truncated input for a whole one.
type abortingReader struct {
	r     io.Reader
	abort context.CancelCauseFunc
}

func (r abortingReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.abort(fmt.Errorf("read input: %w", err))
	}
	return n, err
}
