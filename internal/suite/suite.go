// Package suite reads a suite: cases, the runners to try on each, and the workspaces that they get.
//
// Load turns the file into a Plan, in which every case is a work order that lacks only its agent, and every
// file that it names on this machine is an attachment, known by its digest. Harbor tasks and SWE-bench
// instances become cases here too. Package drive carries a plan out, and package score reads the results.
package suite

import "github.com/drydock/drydock/pkg/order"

// The modes of a workspace.
const (
	Isolated = "isolated"
	Shared   = "shared"
)

// The runners that need no agent.
const (
	Oracle = "oracle" // Applies the case's solution.
	Idle   = "idle"   // Does nothing.
)

// File is a suite as it is written. Its paths are relative to the file.
type File struct {
	Name      string            `json:"name,omitempty" doc:"The default is the file's name."`
	Workspace Workspace         `json:"workspace,omitzero"`
	Run       Settings          `json:"run,omitzero"`
	Runners   map[string]Runner `json:"runners" doc:"By id."`
	Defaults  Fields            `json:"defaults,omitzero" doc:"What every case has, unless it says otherwise."`
	Cases     []Entry           `json:"cases"`
}

// Workspace says where executions work.
type Workspace struct {
	Mode        string     `json:"mode,omitempty" enum:"isolated,shared" doc:"The default is isolated."`
	Cwd         string     `json:"cwd,omitempty" doc:"shared: the directory. The default is run.cwd, and then the command's."`
	TemplateDir string     `json:"templateDir,omitempty" doc:"Copied in as it stands."`
	Bootstrap   *Bootstrap `json:"bootstrap,omitempty"`
}

// Bootstrap is a command that runs in a workspace before the agent.
type Bootstrap struct {
	Command   order.Command     `json:"command" doc:"A program or a script. One beside the suite is found there."`
	Args      []string          `json:"args,omitempty" doc:"Those that are paths beside the suite are found there."`
	Env       map[string]string `json:"env,omitempty"`
	Files     []string          `json:"files,omitempty" doc:"More files and directories that the script needs beside it."`
	Timeout   order.Duration    `json:"timeout,omitempty" doc:"The default is 10m."`
	TimeoutMs int64             `json:"timeoutMs,omitempty" doc:"The same, in milliseconds."`
}

// Settings say how a suite is run.
type Settings struct {
	Cwd       string `json:"cwd,omitempty"`
	OutputDir string `json:"outputDir,omitempty" doc:"The default is .drydock-results."`
	Repeat    int    `json:"repeat,omitempty" minimum:"1" maximum:"1000" doc:"Executions of each case by each runner. The default is 1."`
	Parallel  int    `json:"parallel,omitempty" minimum:"1" maximum:"1000" doc:"Executions at once. The default is 4."`
}

// Runner is an agent, with what sets it apart from another of its type.
type Runner struct {
	order.Agent
	Prompt     string            `json:"prompt,omitempty" doc:"The whole prompt, in which {task} stands for the case's."`
	Env        map[string]string `json:"env,omitempty" doc:"Variables for the agent alone."`
	Dockerfile string            `json:"dockerfile,omitempty" doc:"Lines that install the agent in a Harbor task's image."`
}

// Fields is what a case may say: any field of an order but its agent, and these.
type Fields struct {
	order.Order
	Bootstrap   *Bootstrap `json:"bootstrap,omitempty" doc:"In place of the workspace's."`
	TemplateDir string     `json:"templateDir,omitempty" doc:"In place of the workspace's."`
	Tags        []string   `json:"tags,omitempty"`
	Hidden      string     `json:"hidden,omitempty" doc:"A directory whose files are laid over the workspace for the checks alone."`
	Solution    string     `json:"solution,omitempty" doc:"For the oracle: a .patch or .diff file, or a script."`
}

// Entry is one case, or many that are read from elsewhere and share its fields.
type Entry struct {
	ID string `json:"id,omitempty"`
	Fields
	Harbor   string   `json:"harbor,omitempty" doc:"A Harbor task's directory, or a directory of them."`
	Build    bool     `json:"build,omitempty" doc:"harbor: build a task's Dockerfile even if it names a ready image."`
	Except   []string `json:"except,omitempty" doc:"harbor: globs of the names of tasks to leave out."`
	SWEBench string   `json:"swebench,omitempty" doc:"A JSONL file, or a JSON list, of SWE-bench instances."`
	Test     string   `json:"test,omitempty" doc:"swebench: the command that is given an instance's test files, in your own environment. Left out: the harness's, in the instance's image."`
	Image    string   `json:"image,omitempty" doc:"swebench: the name of each instance's image, in which {id} stands for its id as the published images have it."`
}
