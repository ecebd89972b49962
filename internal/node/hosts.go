package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
)

const (
	// keeper is the process that holds workspaces open between commands. The first command that needs
	// it starts it, and it leaves when they are all suspended.
	keeper = "keeper"
	// KeepCommand is the hidden command that becomes the keeper.
	KeepCommand = "keep-workspaces"
	keeperReady = "ready"
	keeperIdle  = time.Second
)

// Buses implements workspaces.Hosts.
func (n *Node) Buses() []*bus.Bus {
	buses := []*bus.Bus{n.bus}
	for _, owner := range []string{keeper, store.ServerOwner} {
		if b, err := n.busOf(owner); err == nil && b != n.bus {
			buses = append(buses, b)
		}
	}
	return buses
}

// Roam implements workspaces.Hosts.
func (n *Node) Roam() bool { return n.backends.shared() }

// HostWorkspaces has this command wake workspaces itself, for one that is not to outlast it.
func (n *Node) HostWorkspaces() { n.hosts.Store(true) }

// Waker implements workspaces.Hosts.
func (n *Node) Waker(ctx context.Context) (*bus.Bus, error) {
	if !n.personal || n.hosts.Load() {
		return n.bus, nil
	}
	if b, err := n.busOf(keeper); err == nil {
		return b, nil
	}
	if err := n.startKeeper(ctx); err != nil {
		return nil, fmt.Errorf("start the process that keeps workspaces open: %w", err)
	}
	return n.busOf(keeper)
}

func (n *Node) startKeeper(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(n.path(keeper+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(self, KeepCommand)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", append(os.Environ(), "DRYDOCK_HOME="+n.Home), log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	answer, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = answer.Close() })()
	line, _ := bufio.NewReader(answer).ReadString('\n')
	go func() { _ = cmd.Wait() }() // It is meant to outlive us.
	if strings.TrimSpace(line) != keeperReady {
		return fmt.Errorf("see %s", log.Name())
	}
	return nil
}

// Keep is the keeper's life. It calls announce with the line that its starter waits for, once it or another keeper answers.
func Keep(ctx context.Context, c Config, announce func(string)) error {
	var lock *os.File
	for probe := (&Node{Config: c}); lock == nil; {
		err := os.MkdirAll(c.path(processesDir, keeper), 0o700)
		if err == nil {
			lock, err = dirlock.Try(c.path(processesDir, keeper), dirlock.Exclusive)
		}
		if err != nil && !errors.Is(err, dirlock.ErrHeld) && !errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if lock != nil {
			break
		}
		if other, err := probe.dial(keeper); err == nil { // Else it is just starting, or just leaving.
			other.Close()
			announce(keeperReady)
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	defer lock.Close()
	n, err := Open(ctx, c)
	if err != nil {
		return err
	}
	n.expires.Store(true)
	if err = os.Rename(n.dir(addressFile), c.path(processesDir, keeper, addressFile)); err == nil {
		err = os.Link(c.path(processesDir, keeper, addressFile), n.dir(addressFile))
	}
	if err == nil {
		announce(keeperReady)
	}
	for err == nil && ctx.Err() == nil && n.host.Idle() < keeperIdle {
		time.Sleep(keeperIdle / 4)
		_, err = os.Stat(n.dir()) // The data directory may have been deleted.
	}
	// Its address goes first, so that no more calls come; the lock stays until its workspaces are free.
	addressErr := os.RemoveAll(c.path(processesDir, keeper, addressFile))
	closeErr := n.Close()
	return errors.Join(err, addressErr, closeErr, tree.Remove(c.path(processesDir, keeper)))
}
