package wire

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // A default: the command line is parsed after this.
	os.Exit(m.Run())
}
