package sandbox

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// ImageConfig is how an image says that it should be run. Its variables are in every box's environment already.
type ImageConfig struct {
	Entrypoint, Cmd []string
	WorkingDir      string
	// Ports are the TCP ports that it exposes, lowest first.
	Ports []int
	// Volumes are the directories in which it keeps its data, sorted.
	Volumes []string
}

// Describer is a Provider that runs an image.
type Describer interface {
	// Describe may have to pull the image, or ask its registry.
	Describe(ctx context.Context) (ImageConfig, error)
}

// TCPPorts reads the ports of an image's configuration, which are keys such as "5432/tcp", "53/udp" or "80".
func TCPPorts(exposed map[string]struct{}) (ports []int) {
	for name := range exposed {
		port, err := strconv.ParseUint(strings.TrimSuffix(name, "/tcp"), 10, 16)
		if err == nil && port > 0 {
			ports = append(ports, int(port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
