package service

import (
	"context"
	"net"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
)

// Connections counts those that have been made to the services with a sandbox of their own.
func (g *Group) Connections() int64 { return g.connections.Load() }

// route leads to a port of a service's own sandbox.
type route struct {
	box  *sandbox.Box
	port uint16
}

func (r route) join(ctx context.Context, conn net.Conn) {
	_ = r.box.Forward(ctx, r.port, conn) // The client sees its connection end, and During tells why.
	_ = conn.Close()
}

// Relay joins a connection to the service that listens on target, and reports whether there is one.
func (g *Group) Relay(ctx context.Context, conn net.Conn, target string) bool {
	found, ok := g.routes.Load(target)
	if ok {
		g.connections.Add(1)
		found.(route).join(ctx, conn)
	}
	return ok
}

// peers is the network of a service's own sandbox, from which only the other services can be reached.
type peers struct{ *Group }

func (p peers) Serve(ctx context.Context, conn net.Conn, target string) {
	if found, ok := p.routes.Load(target); ok {
		found.(route).join(ctx, conn)
	}
	_ = conn.Close()
}

func (peers) Ports() []int { return nil }

// portsBesides returns the known ports of the other services that have a sandbox of their own.
func (g *Group) portsBesides(own *member, taken []int) (ports []int) {
	for _, m := range g.members {
		if m != own && m.Port != 0 && !m.InWorkspace() && !slices.Contains(taken, m.Port) {
			ports = append(ports, m.Port)
		}
	}
	return ports
}
