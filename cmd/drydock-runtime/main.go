// Command drydock-runtime is the first process of a container, alone. Drydock's own binary does the
// same job where it is built for the container's system.
package main

import (
	"fmt"
	"os"

	"github.com/drydock/drydock/internal/sandbox/guest"
)

func main() {
	guest.Main()
	fmt.Fprintln(os.Stderr, "drydock-runtime is started by Drydock, inside a sandbox")
	os.Exit(2)
}
