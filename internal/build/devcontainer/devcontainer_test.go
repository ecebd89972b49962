package devcontainer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const file = ".devcontainer/devcontainer.json"

func checkout(files ...string) fstest.MapFS {
	all := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		all[files[i]] = &fstest.MapFile{Data: []byte(files[i+1]), Mode: 0o644}
	}
	return all
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestAnImageWithVariablesAndCommands(t *testing.T) {
	t.Setenv("MINE", "the host's")
	e, err := Read(checkout(".devcontainer.json", "\ufeff// A comment.\r\n"+`{
		"image": "node:${localEnv:MINE:22}", /* another */ "privileged": true, "initializeCommand": "rm -rf ~", "customizations": {},
		"containerEnv": {"A": "${localEnv:MINE}", "B": "http://b", "C": "c"},
		"remoteEnv": {"C": null, "D": "${containerEnv:B}${containerWorkspaceFolder}", "PATH": "${containerEnv:PATH}:/x"},
		"postCreateCommand": {"b": ["echo", "b c"], "a": "echo ${HOME:-x}"}, "onCreateCommand": "first", "updateContentCommand": "",
	} // The end.`), false)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, e.Template.Backend.Image, "node:22")
	equal(t, e.Template.Env, "map[B:http://b D:http://b/workspace]")
	equal(t, e.Template.Setup, "[first echo ${HOME:-x} echo 'b c']")
	equal(t, e.Ignored, "[initializeCommand privileged containerEnv.A remoteEnv.PATH]")
}

func TestADockerfileGetsWhatItCopies(t *testing.T) {
	e, err := Read(checkout(
		file, `{"build": {"dockerfile": "Dockerfile", "context": "..", "target": "dev", "args": {"V": "a \"$b"}}}`,
		".devcontainer/Dockerfile", "# COPY no .\r\nARG V=1\r\nFROM x AS dev\r\ncopy --chown=1 *.txt \\\r\n # why\r\n ./tools/ /t/\r\nCOPY --from=y no /\nADD [\"a b\", \"/\"]\nFROM x\nCOPY . .\n",
		"r.txt", "", "tools/deep/x", "", "a b", "", "no", "",
	), true)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, e.Template.Backend.Dockerfile, `ARG V="a \"\$b"`+"\nFROM x AS dev\nCOPY --chown=1 *.txt  ./tools/ /t/\nCOPY --from=y no /\nADD [\"a b\", \"/\"]\n")
	var names []string
	for _, f := range e.Template.Backend.Context {
		names = append(names, f.Path)
	}
	equal(t, names, "[a b r.txt tools/deep/x]")
}

func TestWhatCannotBeUsedSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"image": "a b"}`:                              "image: \"a b\" is not an image's name",
		"{\n\"image\" 1}":                               "line 2",
		`{"image": 1}`:                                  "cannot be a JSON number",
		`{"image": "a", "postCreateCommand": 1}`:        "a command is",
		`{"dockerFile": "../../Dockerfile"}`:            "is not a file of the repository",
		`{"dockerFile": "D", "context": "../.."}`:       "unusable: is outside the repository",
		`{"build": {"dockerfile": "D", "target": "t"}}`: "no stage",
		`{"dockerFile": "D"}`:                           "unusable: big is larger",
		`{"dockerComposeFile": ["c"]}`:                  "unusable: it needs Docker Compose",
		`{"image": "${localEnv:REGISTRY}/x"}`:           "unusable: a variable of the host",
		`{"image": "${localEnv:IMAGE:}"}`:               "unusable: it names neither",
		`{"image": "a", "containerEnv": {"A": []}}`:     "is a string",
		"{\"image\": \"\xe9\"}":                         "save it as UTF-8",
		`{"name": "nothing but a name"}`:                "unusable: it names neither",
	} {
		_, err := Read(checkout(file, text, ".devcontainer/D", "FROM x\nCOPY . .", ".devcontainer/big", strings.Repeat("x", maxBytes+1)), true)
		want, passedOver := strings.CutPrefix(want, "unusable: ")
		if _, unusable := errors.AsType[Unusable](err); err == nil || !strings.Contains(err.Error(), want) || unusable != passedOver {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestVariablesThatWouldBreakTheBoxAreLeftOut(t *testing.T) {
	e, err := Read(checkout(file, `{
		"image": "a", "privileged": false, "features": {}, "workspaceFolder": "/app",
		"containerEnv": {"PATH": "${PATH}:/x", "PYTHONPATH": "${containerEnv:PYTHONPATH}:x", "HOME": "/root", "https_proxy": "http://corp",
			"a.b": "c", "PORT": 3000, "DEBUG": true, "EMPTY": "${localEnv:X:}", "PS1": "$PWD $"},
		"remoteEnv": {"TOKEN": "${localEnv:TOKEN}", "PORT": "${containerEnv:PORT}1"},
		"postCreateCommand": "echo ${containerEnv:LANG:C}", "onCreateCommand": "${localEnv:HOOK}"
	}`), false)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, e.Template.Env, "map[DEBUG:true EMPTY: PORT:30001 PS1:$PWD $]")
	equal(t, e.Ignored, "[workspaceFolder containerEnv.HOME containerEnv.PATH containerEnv.PYTHONPATH containerEnv.a.b containerEnv.https_proxy remoteEnv.TOKEN]")
	equal(t, e.Template.Setup, "[echo ${LANG-C}]")
}

func TestAFileInAFolderCountsIfItIsTheOnlyOne(t *testing.T) {
	files := []string{".devcontainer/a/devcontainer.json", `{"dockerFile": "${localWorkspaceFolder}/D"}`, "D", "FROM a"}
	if e, err := Read(checkout(files...), true); err != nil || e.Template.Backend.Dockerfile != "FROM a\n" {
		t.Errorf("%+v, %v", e, err)
	}
	if _, err := Read(checkout(append(files, ".devcontainer/b/devcontainer.json", `{"image": "b"}`)...), true); !errors.As(err, new(Unusable)) {
		t.Error(err)
	}
}

func TestADockerfileKeepsItsMeaningOrIsPassedOver(t *testing.T) {
	const text, content = `{"build": {"dockerfile": "D", "args": {"A": 18, "UID": "${localEnv:UID}"}}}`, "\x1b\x7f\u0085\ufeff\r\n"
	for instruction, want := range map[string]string{
		`ARG B="x A=y" A=1 C`:             `ARG B="x A=y" A="18" C []`,
		"ARG UID=1000":                    "ARG UID=1000 []",
		"RUN\\\n  true":                   "RUN true []",
		"RUN echo $((1 << 2)) 'a <<b'":    "RUN echo $((1 << 2)) 'a <<b' []",
		"COPY v${A}.txt /":                "COPY v${A}.txt / [v18.txt]",
		"RUN <<EOF\n./install\nEOF":       "",
		"RUN cat >/a <<-'EOF'\nb\nEOF":    "",
		"RUN --mount=type=cache true":     "",
		"COPY --chown=1 --chmod=755 a /a": "",
	} {
		e, err := Read(checkout(".devcontainer.json", text, "D", "FROM x\n"+instruction, "v18.txt", content), true)
		if err != nil || want == "" {
			if want != "" || !errors.As(err, new(Unusable)) {
				t.Errorf("%q: %v", instruction, err)
			}
			continue
		}
		names := []string{}
		for _, f := range e.Template.Backend.Context {
			names = append(names, f.Path)
			equal(t, f.Source.Content, content)
		}
		equal(t, fmt.Sprint(strings.Split(e.Template.Backend.Dockerfile, "\n")[1], " ", names), want)
	}
}

func TestAGlobAmongLoopingSymlinksEnds(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, checkout(".devcontainer.json", `{"dockerFile": "D"}`, "D", "FROM x\nCOPY */*/*/*/*/*/*/*/none /"))
	for i := range 20 {
		err = errors.Join(err, os.Symlink(".", filepath.Join(dir, fmt.Sprint(i))))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Read(os.DirFS(dir), true); !errors.As(err, new(Unusable)) {
		t.Error(err)
	}
}

func TestNoFileOfTheHostIsCopied(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "secret")
	err := errors.Join(os.CopyFS(dir, checkout(".devcontainer.json", `{"dockerFile": "D"}`, "D", "FROM x\nCOPY link ../* "+outside+" /")),
		os.WriteFile(outside, nil, 0o600), os.Symlink(outside, filepath.Join(dir, "link")))
	root, openErr := os.OpenRoot(dir)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if e, err := Read(root.FS(), true); err != nil || len(e.Template.Backend.Context) != 2 {
		t.Errorf("want only the repository's two files: %+v, %v", e, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"build": {"dockerfile": "D", "args": {"A": "${env:B}"}}, "onCreateCommand": {"a": ["b"]}}`, "FROM x\nARG A\nCOPY --chown=1 [\"D\", \"/\"]")
	f.Fuzz(func(t *testing.T, text, dockerfile string) {
		if e, err := Read(checkout(".devcontainer.json", text, "D", dockerfile), true); err == nil && (e.Template.Backend.Image == "") == (e.Template.Backend.Dockerfile == "") {
			t.Errorf("want an image or a Dockerfile: %+v", e)
		}
	})
}
