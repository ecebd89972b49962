package forge

import (
	"slices"

	"github.com/drydock/drydock/internal/forge/bitbucket"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/gitea"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/gitlab"
)

// forges is the one list of them, in the order in which they are offered. Add a new one at the end.
var forges = []driver.Forge{
	github.Forge,
	gitlab.Forge,
	bitbucket.Forge,
	gitea.Forge,
}

// Git is the type of a remote with no API, which gets a branch and no pull request.
const Git = "git"

// Of returns the forge that has a type, or has it as an alias. It is zero for any other, Git included.
func Of(name string) driver.Forge {
	for _, f := range forges {
		if f.Type == name || slices.ContainsFunc(f.Aliases, func(alias driver.Name) bool { return alias.Type == name }) {
			return f
		}
	}
	return driver.Forge{}
}

// Types returns those of the forges, without their aliases.
func Types() (types []string) {
	for _, f := range forges {
		types = append(types, f.Type)
	}
	return types
}

// Choices returns what an integration can be: each forge with its aliases, and then Git.
func Choices() (names []driver.Name) {
	for _, f := range forges {
		names = append(append(names, f.Name), f.Aliases...)
	}
	return append(names, driver.Name{Type: Git, Title: "Another git server"})
}

// IntegrationTypes returns the types of the Choices.
func IntegrationTypes() (types []string) {
	for _, name := range Choices() {
		types = append(types, name.Type)
	}
	return types
}
