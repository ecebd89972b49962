package local

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// The names of the findings that a failed start can be about.
const (
	findingNamespaces = "namespaces"
	findingOverlay    = "overlay"
)

// hostError is a start that failed because of how the host is set up.
type hostError struct{ Finding }

func (e *hostError) Error() string { return e.Detail + "\n" + e.Fix }

const inContainer = "In a container, allow user namespaces (for Docker: --security-opt seccomp=unconfined " +
	"--security-opt apparmor=unconfined --security-opt systempaths=unconfined), or run Drydock on the host."

func explainSpawn(err error) error {
	f := Finding{Name: findingNamespaces, Detail: "create the sandbox's namespaces: " + err.Error(), Fix: inContainer}
	switch {
	case sysctl("user/max_user_namespaces") == "0" || errors.Is(err, unix.ENOSPC):
		f.Fix = "User namespaces are off, or used up. Ask the administrator to raise the sysctl user.max_user_namespaces."
	case sysctl("kernel/unprivileged_userns_clone") == "0" && os.Geteuid() != 0:
		f.Fix = "User namespaces are only for root here. Ask the administrator to set the sysctl kernel.unprivileged_userns_clone to 1."
	case appArmorRestricts():
		f.blameAppArmor()
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EMFILE):
		f.Fix = "The machine is out of processes, memory or open files. Run fewer orders at once."
	}
	return &hostError{f}
}

func explainBoot(booted guest.Booted, dir string) error {
	f := Finding{Name: findingNamespaces, Detail: booted.Error, Fix: inContainer}
	switch booted.Step {
	case jail.StepPrivileges:
		if appArmorRestricts() {
			f.blameAppArmor()
		}
	case jail.StepProc:
	case jail.StepOverlay:
		f.Name = findingOverlay
		f.Fix = "It takes Linux 5.12 or later with the overlay module loaded, and DRYDOCK_HOME on ext4, XFS or Btrfs."
		if name := unfitFileSystem(dir); name != "" {
			f.Detail += fmt.Sprintf(": %s is on %s, which can't hold an overlay's writes", dir, name)
			f.Fix = "Set DRYDOCK_HOME to a directory on a local disk (ext4, XFS, Btrfs); in a container, on a volume."
		}
	default:
		return errors.New(booted.Error)
	}
	return &hostError{f}
}

func unfitFileSystem(dir string) string {
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil {
		return ""
	}
	return map[uint32]string{
		unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.NFS_SUPER_MAGIC: "NFS", unix.FUSE_SUPER_MAGIC: "FUSE",
		unix.V9FS_MAGIC: "9p", unix.CIFS_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB",
		unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs",
	}[uint32(st.Type)]
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}
