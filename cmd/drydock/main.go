// Command drydock hands a task to a coding agent in a sandbox, and checks the result in another.
package main

import (
	"os"

	"github.com/drydock/drydock/internal/cli"
)

func main() { os.Exit(cli.Main()) }
