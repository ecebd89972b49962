package order

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/base/input"
)

const minMemory = 32 << 20

// Limits bound a run. Zero means the default; for Tokens, Steps and Cost, no limit.
type Limits struct {
	CPU       Cores    `json:"cpu,omitempty" doc:"Cores per sandbox. The default is 2."`
	Memory    Size     `json:"memory,omitempty" doc:"Memory per sandbox. The default is 4Gi."`
	Disk      Size     `json:"disk,omitempty" doc:"Disk per sandbox, and for the source. The default is 10Gi."`
	Processes int      `json:"processes,omitempty" doc:"Processes and threads per sandbox. The default is 2048."`
	Duration  Duration `json:"duration,omitempty" doc:"The whole run, from when it leaves the queue. The default is 30m."`
	Tokens    int64    `json:"tokens,omitempty" doc:"Tokens the agent's sandboxes may use in the whole run."`
	Steps     int64    `json:"steps,omitempty" doc:"Tool calls the agent may make in the whole run."`
	Cost      float64  `json:"cost,omitempty" doc:"US dollars the agent's sandboxes may spend on models in the whole run. Each model needs a price."`
}

// Complete fills in the defaults and records what is out of range.
func (l *Limits) Complete(ps *input.Problems, field string) {
	l.CPU = cmp.Or(l.CPU, 2)
	l.Memory = cmp.Or(l.Memory, 4<<30)
	l.Disk = cmp.Or(l.Disk, 10<<30)
	l.Processes = cmp.Or(l.Processes, 2048)
	l.Duration = cmp.Or(l.Duration, Duration(30*time.Minute))
	if l.Memory < minMemory {
		ps.Add(field+".memory", "%s is too little; write at least 32Mi, with its unit", l.Memory)
	}
	if l.Disk < 1e6 {
		ps.Add(field+".disk", "%s is too little; write at least 1MB, with its unit", l.Disk)
	}
	if l.Processes < 16 || l.Processes > 1<<20 {
		ps.Add(field+".processes", "write a number from 16 to %d", 1<<20)
	}
	if l.Tokens < 0 || l.Steps < 0 || l.Cost < 0 {
		ps.Add(field, "tokens, steps and cost cannot be negative; leave one out for no limit")
	}
}

// HeldTo returns the limits lowered to the ceilings that are set, and by field the ceilings that it took.
func (l Limits) HeldTo(ceilings Limits) (held Limits, lowered map[string]string) {
	lowered = map[string]string{}
	return Limits{
		CPU: atMost(lowered, "cpu", l.CPU, ceilings.CPU), Memory: atMost(lowered, "memory", l.Memory, ceilings.Memory),
		Disk: atMost(lowered, "disk", l.Disk, ceilings.Disk), Processes: atMost(lowered, "processes", l.Processes, ceilings.Processes),
		Duration: atMost(lowered, "duration", l.Duration, ceilings.Duration), Tokens: atMost(lowered, "tokens", l.Tokens, ceilings.Tokens),
		Steps: atMost(lowered, "steps", l.Steps, ceilings.Steps), Cost: atMost(lowered, "cost", l.Cost, ceilings.Cost),
	}, lowered
}

func atMost[T ~int | ~int64 | ~float64](lowered map[string]string, field string, limit, ceiling T) T {
	if ceiling == 0 || limit <= ceiling {
		return limit
	}
	lowered[field] = fmt.Sprint(ceiling)
	return ceiling
}

// Over returns the limits with those of under in the place of each that is at its default.
func (l Limits) Over(under Limits) Limits {
	var d Limits
	d.Complete(new(input.Problems), "")
	return Limits{
		CPU: over(l.CPU, d.CPU, under.CPU), Memory: over(l.Memory, d.Memory, under.Memory), Disk: over(l.Disk, d.Disk, under.Disk),
		Processes: over(l.Processes, d.Processes, under.Processes), Duration: over(l.Duration, d.Duration, under.Duration),
		Tokens: cmp.Or(l.Tokens, under.Tokens), Steps: cmp.Or(l.Steps, under.Steps), Cost: cmp.Or(l.Cost, under.Cost),
	}
}

func over[T comparable](limit, byDefault, under T) T {
	if limit == byDefault {
		return cmp.Or(under, limit)
	}
	return limit
}

// Cores is a share of CPU time: 2, 0.5 or 500m.
type Cores float64

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cores) UnmarshalText(text []byte) error {
	number, milli := strings.CutSuffix(strings.TrimSpace(string(text)), "m")
	cores, err := strconv.ParseFloat(number, 64)
	if milli {
		cores /= 1000
	}
	if inRange := cores >= 0.01 && cores <= 1024; err != nil || !inRange {
		return fmt.Errorf("%q is not a number of cores; write 2, 0.5 or 500m", input.Clip(string(text)))
	}
	*c = Cores(cores)
	return nil
}

// UnmarshalJSON reads a number or a string.
func (c *Cores) UnmarshalJSON(data []byte) error {
	return c.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// Size is a number of bytes: 4Gi is 4×2³⁰, and 4GB or 4G is 4×10⁹.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	word := strings.TrimSpace(string(text))
	n, err := humanize.ParseBytes(word)
	// A comma is a decimal point to some and a thousands mark to others.
	if err != nil || n == 0 || n > 1<<53 || strings.Contains(word, ",") {
		return fmt.Errorf("%q is not a size; write 4Gi or 4GB", input.Clip(word))
	}
	*s = Size(n)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// String is exact, in the largest unit that divides the size.
func (s Size) String() string {
	units := []struct {
		name  string
		bytes Size
	}{{"Ti", 1 << 40}, {"TB", 1e12}, {"Gi", 1 << 30}, {"GB", 1e9}, {"Mi", 1 << 20}, {"MB", 1e6}, {"Ki", 1 << 10}, {"kB", 1e3}}
	for _, unit := range units {
		if s > 0 && s%unit.bytes == 0 {
			return fmt.Sprintf("%d%s", s/unit.bytes, unit.name)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// Duration is a length of time: 30m, 1h30m, 90 seconds or 7d.
type Duration time.Duration

var (
	durationPart  = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-z]+)`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
	}
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	total, rest := 0.0, strings.ToLower(strings.TrimSpace(string(text)))
	for m := durationPart.FindStringSubmatch(rest); m != nil && durationUnits[m[2]] != 0; m = durationPart.FindStringSubmatch(rest) {
		n, _ := strconv.ParseFloat(m[1], 64)
		total, rest = total+n*float64(durationUnits[m[2]]), rest[len(m[0]):]
	}
	if rest != "" || total < float64(time.Millisecond) || total > float64(3650*24*time.Hour) {
		return fmt.Errorf("%q is not a duration; write it with a unit, like 90s, 30m or 1h30m", input.Clip(string(text)))
	}
	*d = Duration(math.Round(total/1e6)) * 1e6
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	text := time.Duration(d).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zero) {
			text = text[:len(text)-2]
		}
	}
	return text
}
