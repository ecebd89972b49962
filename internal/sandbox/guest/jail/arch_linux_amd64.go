package jail

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var (
	archDenied = []uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT, unix.SYS_USELIB, unix.SYS_KEXEC_FILE_LOAD}
	// Older forms of renameat2, without and with directory descriptors.
	archRename   = []uint32{unix.SYS_RENAME}
	archRenameat = []uint32{unix.SYS_RENAMEAT}
)
