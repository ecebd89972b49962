package guest

import (
	"debug/elf"
	"errors"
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
	if err := errors.Join(err, copied.Close()); err != nil {
		return err
	}
	dirs := []string{filepath.Join(tools, "state"), filepath.Join(tools, "kits")} // Mount points, in a volume that will be read-only.
	for _, name := range Areas {
		dirs = append(dirs, filepath.Join(data, name))
	}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	users := "root:x:0:0::/root:/bin/sh\n" + jail.Account(jail.UID, jail.GID)
	if err := os.WriteFile(filepath.Join(tools, "passwd"), []byte(users), 0o644); err != nil {
		return err
	}
	groups := "root:x:0:\n" + jail.Group(jail.GID)
	return os.WriteFile(filepath.Join(tools, "group"), []byte(groups), 0o644)
}
