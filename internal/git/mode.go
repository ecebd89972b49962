package git

// Modes of the entries of a tree. A directory has none here, since git writes it as 40000 and lists it as 040000.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeGitlink    = "160000"
)
