package order

import (
	"encoding/json"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

// AllOfBaseline is the known failure that stands for every test that failed in the baseline.
const AllOfBaseline = "baseline"

const maxKnownFailures = 5000

// KnownFailures names the tests that may go on failing. One name needs no list around it.
type KnownFailures []string

// UnmarshalText reads one name.
func (k *KnownFailures) UnmarshalText(text []byte) error {
	*k = KnownFailures{string(text)}
	return nil
}

// UnmarshalList implements input.ListUnmarshaler.
func (k *KnownFailures) UnmarshalList(names []string) error {
	*k = names
	return nil
}

// UnmarshalJSON reads a string or a list.
func (k *KnownFailures) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(k))
	}
	*k = KnownFailures{""}
	return json.Unmarshal(data, &(*k)[0])
}

func (k KnownFailures) complete(ps *input.Problems) {
	const field = "knownFailures"
	if len(k) > maxKnownFailures {
		ps.Add(field, "there are more than %d; use globs, or the word %s", maxKnownFailures, AllOfBaseline)
		return
	}
	for i := range k {
		k[i] = strings.TrimSpace(k[i])
		switch {
		case k[i] == "":
			ps.Add(input.Index(field, i), "is empty; write a test's name, a glob like TestTiming*, or the word %s", AllOfBaseline)
		case strings.EqualFold(k[i], AllOfBaseline):
			k[i] = AllOfBaseline
		default:
			checkLine(ps, input.Index(field, i), k[i], 300)
		}
	}
}
