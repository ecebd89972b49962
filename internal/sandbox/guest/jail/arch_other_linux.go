//go:build !amd64 && !arm64

package jail

// No filter is written for this processor, so no box starts on it.
const auditArch = 0

var archDenied, archRename, archRenameat []uint32
