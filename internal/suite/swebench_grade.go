package suite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/verdict/expected"
	"github.com/drydock/drydock/pkg/order"
)

const (
	publishedImage = "swebench/sweb.eval.x86_64.{id}:latest"
	endMark        = ">>>>> End Test Output"
	gradingDir     = "~/.swebench/"
	// testbed is where an image has its instance's repository, installed.
	testbed = "/testbed"
	// instanceDuration leaves the agent its usual time, after a pull of some gigabytes and before the harness's half hour for tests.
	instanceDuration = order.Duration(90 * time.Minute)
)

// instanceImage makes way for the workspace at /testbed. It sets aside what the image's install built or edited
// there, which -G tells from a change of mode, and drops the rest, with a history that may hold the solution. An
// editable install is pointed at the workspace itself, since pip will not install over one that goes through a link.
const instanceImage = `FROM %s
USER root
WORKDIR /
RUN cd /testbed && git diff -G. --name-only -z --no-renames --diff-filter=d %s >/.testbed.list && \
    git ls-files -z --others >>/.testbed.list && tar --null -T /.testbed.list -cf /.testbed.tar && cd / && rm -rf /testbed /.testbed.list
RUN for file in /opt/miniconda3/envs/testbed/lib/python*/site-packages/*.egg-link /opt/miniconda3/envs/testbed/lib/python*/site-packages/*.pth \
    /opt/miniconda3/envs/testbed/lib/python*/site-packages/__editable__*.py; do \
    if [ -f "$file" ]; then sed -E -i "s#(^|['\"])/testbed\b#\1/workspace#g" "$file"; fi; done
ENV PATH=/opt/miniconda3/envs/testbed/bin:$PATH
`

const activate = `if [ -e /opt/miniconda3/bin/activate ]; then . /opt/miniconda3/bin/activate && conda activate testbed; fi`

var commitID = lazyregexp.New(`^[0-9a-f]{7,64}$`)

// useImage has an instance run in its own image.
func (l *loader) useImage(field string, f *Fields, in instance, pattern string) {
	id := strings.ReplaceAll(strings.ToLower(in.ID), "__", "_1776_") // Docker Hub takes no double underscore.
	image := strings.ReplaceAll(cmp.Or(pattern, in.Image, publishedImage), "{id}", id)
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		l.ps.Add(field+".image", "%q is not an image's name; write one like registry.example.com/sweb.eval.x86_64.{id}", input.Clip(image))
	}
	if !commitID().MatchString(in.Commit) {
		l.ps.Add(field+".swebench", "the base_commit of %s is not a commit's id", input.Clip(in.ID))
	}
	f.Sandbox.Dockerfile, f.Sandbox.Workdir, f.Sandbox.User = fmt.Sprintf(instanceImage, image, in.Commit), testbed, cmp.Or(f.Sandbox.User, "root")
	f.Overrides.InitCommands = slices.Concat([]order.Command{order.Shell("tar --no-same-owner -xf /.testbed.tar")}, f.Overrides.InitCommands)
	f.Limits.Duration = cmp.Or(f.Limits.Duration, instanceDuration)
}

// gradingCheck returns the check that runs an instance's test files, and goes by the results of its listed tests.
func (l *loader) gradingCheck(in instance, test string, inImage bool) order.Check {
	names, _ := json.Marshal(expected.Tests{FailToPass: in.FailToPass, PassToPass: in.PassToPass}) // They are strings.
	shell := "sh"
	if inImage {
		shell = "bash"
	}
	return order.Check{
		Name: "tests", Command: order.Shell(shell + " " + gradingDir + "run"), Expect: gradingDir + "tests.json",
		Files: []order.File{
			l.attachText(gradingDir+"run", in.script(test, inImage)),
			l.attachText(gradingDir+"tests.patch", in.TestPatch),
			l.attachText(gradingDir+"tests.json", string(names)),
		},
	}
}

// script puts the instance's tests in place of whatever the agent made of them, and runs them. It exits as they do.
func (in instance) script(test string, inImage bool) string {
	if end := strings.LastIndex(in.Script, endMark); end >= 0 && inImage && test == "" {
		return in.Script[:strings.LastIndex(in.Script[:end], "\n")+1]
	}
	p, _ := in.project()
	var lines, arguments []string
	if inImage {
		lines = append(lines, activate, p.install)
	}
	tests, _ := patch.Read(strings.NewReader(in.TestPatch), 0, math.MaxInt, "") // Reading a string cannot fail.
	for _, file := range tests.Files {
		if file.Status == "added" || file.From != "" {
			lines = append(lines, shellquote.Join("rm", "-rf", "--", file.Path))
		}
		if file.Status != "added" {
			lines = append(lines, shellquote.Join("git", "--literal-pathspecs", "checkout", "-q", in.Commit, "--", cmp.Or(file.From, file.Path)))
		}
		if argument := in.testArgument(file.Path); argument != "" && file.Status != "deleted" {
			arguments = append(arguments, argument)
		}
	}
	return strings.Join(append(lines,
		"git apply --whitespace=nowarn "+gradingDir+"tests.patch || exit",
		shellquote.Join("echo", expected.StartMark),
		strings.TrimSpace(cmp.Or(test, p.test))+" "+shellquote.Join(arguments...)+"\n",
	), "\n")
}
