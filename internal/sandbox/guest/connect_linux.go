package guest

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// bootWait is how long a container waits for its worker, which may have died since it asked for it.
const bootWait = 5 * time.Minute

func readBoot(conn net.Conn, boot *Boot) error {
	return wire.NewReader(conn, wire.MaxRequest).JSON(wire.TypeBoot, boot)
}

func fromDescriptor(boot *Boot) (net.Conn, error) {
	file := os.NewFile(ConnFD, "worker")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn, readBoot(conn, boot)
}

// fromStdio goes through a pipe, since the handshake needs deadlines, which an engine's streams may lack.
func fromStdio(boot *Boot) (net.Conn, error) {
	conn, far := net.Pipe()
	go func() {
		_ = pump(far, os.Stdin)
		_ = far.Close()
	}()
	go func() {
		_ = pump(os.Stdout, far)
		_ = far.Close()
	}()
	defer time.AfterFunc(bootWait, func() { _ = far.Close() }).Stop()
	return conn, readBoot(conn, boot)
}

// fromPort stops listening before any command runs, so none can take the worker's place.
func fromPort(tokenSum string) func(*Boot) (net.Conn, error) {
	return func(boot *Boot) (net.Conn, error) {
		listener, err := listen(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), Port))
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		time.AfterFunc(bootWait, func() { _ = listener.Close() })
		for {
			conn, err := listener.Accept()
			if err != nil {
				return nil, err
			}
			*boot = Boot{}
			_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
			err = wire.NewReader(conn, wire.MaxReply).JSON(wire.TypeBoot, boot)
			if sum := sha256.Sum256([]byte(boot.Token)); err == nil && hex.EncodeToString(sum[:]) == tokenSum {
				return conn, conn.SetDeadline(time.Time{})
			}
			_ = conn.Close()
		}
	}
}

// exitWhenWorkerIsSilent ends the box when the worker has stopped answering. A worker whose machine is gone closes no connection.
func exitWhenWorkerIsSilent(session *yamux.Session, patience time.Duration) {
	lost := time.AfterFunc(patience, func() { unix.Exit(0) })
	for range time.Tick(patience / 10) {
		if _, err := session.Ping(); err == nil {
			lost.Reset(patience)
		}
	}
}
