// Package runs_test follows work orders through the whole binary.
package runs_test

import (
	"testing"

	"github.com/drydock/drydock/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAsOrdinaryUser(t *testing.T) {
	harness.AsOrdinaryUser(t, "^Test(Patch|Isolation|Limit|Network|Interrupt|Kill|Snapshot|Secret)")
}
