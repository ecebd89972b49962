package boxes

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// gitConfig is git's system file in a box. So whatever a repository or a test sets for itself wins, as it would not over variables.
const (
	gitConfigFile = "gitconfig"
	gitConfig     = "[user]\n\tname = Drydock\n\temail = drydock@localhost\n[include]\n\tpath = /etc/gitconfig\n"
)

// behaveAsCI gives a new box what a CI machine has. It adds to the files that are about to be put in its control directory.
func (b *Box) behaveAsCI(ctx context.Context, controlFiles map[string][]byte, mirrors []string) error {
	controlFiles[gitConfigFile], b.machine = []byte(gitConfig), b.machineEnv()
	if !b.InContainer() { // Runtimes read a container's limits from its cgroup.
		b.env = append(b.env, sizeEnv(b.services.Limits, lookUp(b.env, "JAVA_TOOL_OPTIONS"))...)
	}
	return b.proxy.reachLoopbackMirrors(ctx, b.Box, mirrors, b.job.Services(b.snapshot))
}

// machineEnv returns the variables for git and for global installs, less those that the box's image sets.
func (b *Box) machineEnv() (more []string) {
	defaults := []string{"GIT_CONFIG_SYSTEM=" + sandbox.Control + "/" + gitConfigFile}
	if b.job.Order.InPlace == nil { // Such a task is about the container's own directories.
		defaults = append(defaults, ecosystem.GlobalEnv...)
	}
	for _, variable := range defaults {
		if name, _, _ := strings.Cut(variable, "="); lookUp(b.Env(), name) == "" {
			more = append(more, variable)
		}
	}
	return more
}

// sizeEnv tells the limits to the runtimes that would otherwise take a part of the whole machine's memory.
// The JVM's options only bound what it chooses by itself, so a project's own -Xmx stands.
func sizeEnv(limits sandbox.Limits, javaOptions string) []string {
	cores := int(math.Ceil(limits.CPU))
	return []string{
		fmt.Sprintf("JAVA_TOOL_OPTIONS=%s -XX:ErgoHeapSizeLimit=%dm -XX:ActiveProcessorCount=%d", javaOptions, limits.Memory>>21, cores),
		fmt.Sprintf("DOTNET_GCTotalPhysicalMemory=%#x", limits.Memory),
		fmt.Sprintf("DOTNET_PROCESSOR_COUNT=%d", cores),
	}
}

// lookUp returns the last value that env gives a variable.
func lookUp(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// searchPath puts the project's programs first, then those that were installed globally, then the machine's.
func (b *Box) searchPath() string {
	dirs := slices.Clone(b.detected.Path)
	for _, dir := range ecosystem.GlobalPath {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	dirs = append(dirs, b.snapshot.Tools.Path...)
	if machine := lookUp(b.Env(), "PATH"); machine != "" {
		dirs = append(dirs, machine)
	}
	return strings.Join(dirs, ":")
}

// prepareGlobals readies the home directory for commands that install. Whatever it cannot do, they report.
func (b *Box) prepareGlobals(ctx context.Context, commands []order.Command) error {
	if len(commands) == 0 {
		return nil
	}
	_, err := b.Box.Exec(ctx, sandbox.Command{Argv: order.Shell(ecosystem.PrepareGlobals).Argv(), Dir: "/", Owner: b.owner})
	return err
}
