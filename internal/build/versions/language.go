package versions

// language says where a project names its version, and where a machine keeps several.
type language struct {
	title   string
	program string   // In the bin of an installation.
	ask     string   // Prints the version of the one on PATH.
	image   string   // Its official image, whose tags are versions.
	line    int      // How many numbers of a version name a line of releases that are compatible.
	plugins []string // Its names in asdf and mise.
	files   []string // They hold only a version.
	manager string   // The start of the variables of its like of rbenv.
	stores  string   // Shell words for more directories that are installations.
	// manifest is the file in which supported finds the range that the project supports.
	manifest  string
	supported func(manifest []byte) string
}

var languages = []language{
	{
		title: "Node", program: "node", ask: "node --version", image: "node", line: 1, plugins: []string{"nodejs", "node"},
		files: []string{".nvmrc", ".node-version"}, manager: "NODENV", manifest: "package.json", supported: nodeEngines,
		stores: `$DRYDOCK_NODE_VERSIONS "$NVM_DIR/versions/node" "$VOLTA_HOME/tools/image/node"`,
	},
	{
		title: "Python", program: "python3", ask: "python3 --version", image: "python", line: 2, plugins: []string{"python"},
		files: []string{".python-version"}, manager: "PYENV", stores: "$DRYDOCK_PYTHON_VERSIONS",
		manifest: "pyproject.toml", supported: firstGroup(`(?m)^(?:requires-python|python)\s*=\s*["']([^"'\n]+)`),
	},
	{
		title: "Ruby", program: "ruby", ask: "ruby --version", image: "ruby", line: 2, plugins: []string{"ruby"},
		files: []string{".ruby-version"}, manager: "RBENV",
		manifest: "*.gemspec", supported: firstGroup(`(?m)^[^#\n]*required_ruby_version\s*=[^"'\n]*(["'][^#\n]+)`),
	},
	{
		title: "PHP", program: "php", ask: "php --version", image: "php", line: 2, plugins: []string{"php"},
		files: []string{".php-version"}, manifest: "composer.json", supported: composerPHP,
	},
	{title: "Go", program: "go", ask: "go version", image: "golang", line: 2, plugins: []string{"golang", "go"}, files: []string{".go-version"}, manager: "GOENV"},
	{
		title: "Java", program: "java", ask: "java -version 2>&1 | grep ' version '", image: "eclipse-temurin", line: 1, plugins: []string{"java"},
		files: []string{".java-version"}, stores: "/usr/lib/jvm",
	},
	{title: "Elixir", program: "elixir", ask: "elixir --short-version", image: "elixir", line: 2, plugins: []string{"elixir"}},
}

// read finds a version in what a file, a directory's name or the program says.
func (l language) read(text string) version {
	v := firstIn(text)
	if l.program == "java" && len(v) > 1 && v[0] == 1 { // Java 8 is also 1.8.
		return v[1:]
	}
	return v
}

// nodeLines are the names of Node's long-term releases, as a .nvmrc may give them.
var nodeLines = map[string]string{
	"lts/argon": "4", "lts/boron": "6", "lts/carbon": "8", "lts/dubnium": "10", "lts/erbium": "12", "lts/fermium": "14",
	"lts/gallium": "16", "lts/hydrogen": "18", "lts/iron": "20", "lts/jod": "22", "lts/krypton": "24",
}
