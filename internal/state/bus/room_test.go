package bus

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/run"
)

func TestARoomIsNeverOverfilledAndNeverLeftEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		room := &Room{Total: run.Size{CPU: 1, Memory: 100}}
		var held []func()
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				tenths, memory := rapid.IntRange(1, 12).Draw(t, "tenths"), rapid.Int64Range(1, 120).Draw(t, "memory")
				before := room.Describe(Presence{})
				want := before.Tasks == 0 || int(milli(before.UsedCPU))+100*tenths <= 1000 && before.UsedMemory+memory <= 100
				release := room.take(run.Size{CPU: float64(tenths) / 10, Memory: memory})
				if (release != nil) != want {
					t.Fatalf("%d tenths and %d bytes beside %+v: taken is %v", tenths, memory, before, !want)
				} else if want {
					held = append(held, release)
				}
			},
			"release": func(t *rapid.T) {
				if len(held) > 0 {
					i := rapid.IntRange(0, len(held)-1).Draw(t, "which")
					held[i]()
					held = slices.Delete(held, i, i+1)
				}
			},
			"": func(t *rapid.T) {
				if p := room.Describe(Presence{}); p.Tasks != len(held) || p.Tasks > 1 && (p.UsedCPU > 1 || p.UsedMemory > 100) || p.Tasks == 0 && p.UsedCPU != 0 {
					t.Fatalf("with %d tasks: %+v", len(held), p)
				}
			},
		})
	})
}
