package guest

import (
	"net"
	"os"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"
)

// idle keeps a container alive for relay to run in, until it is told to stop.
func idle() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM)
	<-stop
}

// relay joins standard input and output to the runtime's port, until either side ends.
func relay() error {
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	ended := make(chan error, 2)
	go func() { ended <- pump(conn, os.Stdin) }()
	go func() { ended <- pump(os.Stdout, conn) }()
	return <-ended
}
