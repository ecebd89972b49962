package node

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	processesDir = "processes"
	roamingDir   = "workspaces"
	workDir      = "work"
	addressFile  = "bus.json"
)

// address is how other commands of the same user reach a node's bus, to cancel or follow its runs.
type address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// Data is the data directory. A copy of that has this file too, and must not reach the original's process.
	Data *tree.Site `json:"data,omitempty"`
}

// embedBus starts a NATS server, joins it, and leaves its address in the owner's directory.
func (n *Node) embedBus(config bus.EmbeddedConfig) (err error) {
	config.Token = rand.Text()
	if n.embedded, err = bus.Embed(config); err != nil {
		return err
	}
	n.onCloseDo(n.embedded.Close)
	if n.bus, err = n.embedded.Connect(); err != nil {
		return err
	}
	n.onCloseDo(n.bus.Close)
	site, err := tree.SiteOf(n.path())
	if err != nil {
		return err
	}
	data, err := json.Marshal(address{URL: n.embedded.URL(), Token: config.Token, Data: &site})
	if err != nil {
		return err
	}
	return os.WriteFile(n.path(processesDir, n.owner, addressFile), data, 0o600)
}

func (n *Node) leavePeers() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, peer := range n.peers {
		peer.Close()
	}
}

func (n *Node) busOf(owner string) (*bus.Bus, error) {
	if owner == n.owner {
		return n.bus, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if peer := n.peers[owner]; peer != nil {
		return peer, nil
	}
	peer, err := n.dial(owner)
	if err != nil {
		return nil, problem.New(http.StatusServiceUnavailable, "the drydock process that has this run is not answering: %v", err)
	}
	n.peers[owner] = peer
	return peer, nil
}

// dial is called with mu held.
func (n *Node) dial(owner string) (*bus.Bus, error) {
	var a address
	data, err := os.ReadFile(n.path(processesDir, owner, addressFile))
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		return nil, fmt.Errorf("read its address: %w", err)
	}
	if site, _ := tree.SiteOf(n.path()); a.Data != nil && *a.Data != site {
		return nil, errors.New("it belongs to the data directory that this one was copied from")
	}
	mode := bus.Command
	if owner == store.ServerOwner {
		mode = bus.Server
	}
	// A process that is gone does not come back, and its port may be a stranger's by then.
	return bus.Connect(a.URL, mode, nats.Token(a.Token), nats.NoReconnect(), nats.NoCallbacksAfterClientClose(), nats.ClosedHandler(func(*nats.Conn) {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.peers, owner)
	}))
}
