package guest

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// install runs in a Pod's first container. The areas are made here, and not by the kubelet, so that
// they belong to the commands' user: git refuses a repository that is another's.
func install(tools, data string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	program, err := elf.NewFile(self)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errors.New("the runtime image's drydock needs a C library, which other images may lack; build it with CGO_ENABLED=0")
	}
	copied, err := os.OpenFile(filepath.Join(tools, Name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	err = errors.Join(err, copied.Close(),
		os.MkdirAll(filepath.Join(tools, "state"), 0o755), // A mount point, in a volume that will be read-only.
		os.WriteFile(filepath.Join(tools, "passwd"), fmt.Appendf(nil, "root:x:0:0::/root:/bin/sh\n%s", jail.Account(jail.UID, jail.GID)), 0o644),
		os.WriteFile(filepath.Join(tools, "group"), fmt.Appendf(nil, "root:x:0:\n%s", jail.Group(jail.GID)), 0o644))
	for _, name := range Areas {
		err = errors.Join(err, os.MkdirAll(filepath.Join(data, name), 0o755))
	}
	return err
}
