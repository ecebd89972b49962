package order

// The kinds of workspace source.
const (
	SourceGit   = "git"
	SourceURL   = "url"
	SourceLocal = "local"
)

// DefaultDepth is how many commits of history a workspace holds unless the order says otherwise.
const DefaultDepth = 100

// Source says where a workspace's files come from. Type decides which other fields apply.
type Source struct {
	Type string `json:"type" jsonschema:"enum=git,enum=url,enum=local" jsonschema_description:"Where the files come from."`

	Repository string   `json:"repository,omitempty" jsonschema_description:"git: an https, ssh or scp-style URL; from the CLI, a path too."`
	Branch     string   `json:"branch,omitempty" jsonschema_description:"git: a branch or tag. The default is the remote's HEAD."`
	Commit     string   `json:"commit,omitempty" jsonschema_description:"git: a short or full commit, at any depth."`
	Depth      int      `json:"depth,omitempty" jsonschema_description:"git, local: commits of history in the workspace. The default is 100."`
	Sparse     []string `json:"sparse,omitempty" jsonschema_description:"git: check out only these directories, and the files at the top."`

	URL    string `json:"url,omitempty" jsonschema_description:"url: the archive to download."`
	Format string `json:"format,omitempty" jsonschema:"enum=zip,enum=tar.gz,enum=tar" jsonschema_description:"url: the archive's format. The default is read from its content."`
	SHA256 string `json:"sha256,omitempty" jsonschema_description:"url: the archive's checksum."`

	Path string `json:"path,omitempty" jsonschema_description:"local: a directory, relative to the order's file."`

	Upload string `json:"upload,omitempty" jsonschema_description:"Set by the CLI: the digest of the uploaded files that stand in for a path."`
}
