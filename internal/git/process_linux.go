package git

import "syscall"

// dieWithParent uses SIGTERM, on which git removes its lock files and ends its own children.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
