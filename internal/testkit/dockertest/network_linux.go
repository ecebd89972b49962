package dockertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// InNetworkOf calls f in a running container's network namespace. Sockets that f opens stay in it.
func (e *Engine) InNetworkOf(ctx context.Context, id string, f func() error) error {
	found, err := e.Client.ContainerInspect(ctx, id)
	if err != nil {
		return err
	}
	return inNetwork(fmt.Sprintf("/proc/%d/root/run/docker/netns/%s", e.pid, filepath.Base(found.NetworkSettings.SandboxKey)), f)
}

// InNetwork is InNetworkOf for the engine's own, where published ports are and registries can be.
func (e *Engine) InNetwork(f func() error) error {
	return inNetwork(fmt.Sprintf("/proc/%d/ns/net", e.pid), f)
}

func inNetwork(path string, f func() error) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // For good, so that the thread ends with this goroutine.
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}
