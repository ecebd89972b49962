package verifier

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxAheadLog is how much the log gets of the output of a trial that was started ahead.
const maxAheadLog = 16 << 20

var errNotNeeded = errors.New("its result is not needed")

// ahead is the trials that were started beside the change's own checks, since they will be asked for if those pass.
// It is safe for concurrent use. Nil has none.
type ahead struct {
	mu     sync.Mutex
	trials map[string]*aheadTrial // By the name of the version.
}

type aheadTrial struct {
	plan    string // What describe says of it.
	cancel  context.CancelCauseFunc
	done    chan struct{}
	output  clip.Tail
	results []check.Result
	network []run.NetworkDecision
	err     error
}

// describe is the same for two trials that would do the same.
func (v *verifier) describe(ver version, n int) string {
	return digest.Of(ver.files, ver.parts, ver.narrowed, v.checks[:n])
}

// startAhead uses the processors that the change's own checks leave, for the trials that are likely to follow them.
func (v *verifier) startAhead(ctx context.Context) {
	v.ahead = &ahead{trials: map[string]*aheadTrial{}}
	v.Defer(func() error {
		v.ahead.drop()
		return nil
	})
	room := v.sideBySide() - 1
	if room > 0 && !v.Order.AllowTestChanges && (v.editsOriginals() || v.edits.AffectsOtherTests()) {
		v.ahead.start(ctx, *v, v.originals(), lastIndex(v.checks, canBeFooled)+1)
		room--
	}
	if room == 0 || v.Proving(v.snap).Proof == order.ProofOff || slices.ContainsFunc(v.baseline, func(r check.Result) bool { return !r.Clean() }) {
		return
	}
	if asked, ver, likely := v.likelyProof(ctx); likely {
		v.ahead.start(ctx, asked, ver, len(asked.checks))
	}
}

// start runs a trial on its own copy of the verifier.
func (a *ahead) start(ctx context.Context, v verifier, ver version, n int) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &aheadTrial{plan: v.describe(ver, n), cancel: cancel, done: make(chan struct{}), output: clip.Tail{Max: maxAheadLog}}
	a.trials[ver.name] = t
	aside := v.NewAside()
	v.Job, v.ready, v.ahead, v.baseline = aside.Job, nil, nil, slices.Clone(v.baseline)
	v.Log.Echo(&t.output)
	go func() {
		defer close(t.done)
		t.err = aside.Do(ctx, func(ctx context.Context, j *job.Job) (err error) {
			if v.change, err = boxes.OpenChange(ctx, j, v.snap); err != nil {
				return err
			}
			t.results, err = v.runChecks(ctx, ver, n)
			return err
		})
		t.network = aside.Result.Network
	}()
}

// takeAhead returns the trial that was started for these checks, once, or nil. One that was a wrong guess is ended.
func (v *verifier) takeAhead(ver version, n int) *aheadTrial {
	if v.ahead == nil {
		return nil
	}
	v.ahead.mu.Lock()
	defer v.ahead.mu.Unlock()
	t := v.ahead.trials[ver.name]
	delete(v.ahead.trials, ver.name)
	if t != nil && t.plan != v.describe(ver, n) {
		t.end()
		return nil
	}
	return t
}

// drop ends the trials that nobody has taken.
func (a *ahead) drop() {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.trials {
		t.end()
	}
	clear(a.trials)
}

func (t *aheadTrial) end() {
	t.cancel(errNotNeeded)
	<-t.done
}

// wait returns what the trial would have, had it been run with this context and job.
func (t *aheadTrial) wait(ctx context.Context, j *job.Job) ([]check.Result, error) {
	defer t.cancel(nil)
	defer context.AfterFunc(ctx, func() { t.cancel(context.Cause(ctx)) })()
	<-t.done
	_, _ = io.WriteString(j.Log, t.output.String()) // An error shows when the log is closed.
	j.Result.Network = append(j.Result.Network, t.network...)
	return t.results, t.err
}
