package jail

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var (
	archDenied = []uint32{unix.SYS_KEXEC_FILE_LOAD}
	// Older forms of renameat2, without and with directory descriptors.
	archRename   []uint32
	archRenameat = []uint32{unix.SYS_RENAMEAT}
)
