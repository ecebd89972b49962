// Package seeded gives a test binary that imports it a fixed seed for its property tests, so that a
// failure in CI can be repeated. Pass -rapid.seed=0 to explore with a random one.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // It defines the flags.
)

func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "5s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
