package driver

import (
	"fmt"
	"regexp"

	"github.com/drydock/drydock/internal/git"
)

// Push is what is known of a push before its change exists.
type Push struct {
	Branch            string
	Base              string // What its pull request merges into.
	Creates           bool   // The branch is new.
	Author, Committer git.Person
	Signed            bool
}

// The fixes that several forges' rules share.
const (
	FixAddress = "set another with: drydock integration add --replace --email, or as git's user.email"
	FixBranch  = "exempt Drydock's account, or the branches drydock/*, from that rule"
)

// Unsigned is the obstacle of a rule that asks for signatures. where is a branch or the repository.
func Unsigned(where string) string {
	return where + " takes only signed commits; give the integration a key with --signing-key, or with no server set git's commit.gpgSign"
}

// Mismatch returns the obstacle if value does not match a rule's regular expression, or with negate if it does.
// An expression that cannot be read is left to the forge.
func Mismatch(what, value, expression string, negate bool, fix string) []string {
	pattern, err := regexp.Compile(expression)
	if err != nil || expression == "" || pattern.MatchString(value) != negate {
		return nil
	}
	verb := "must match"
	if negate {
		verb = "must not match"
	}
	return []string{fmt.Sprintf("a rule says that %s, %s, %s %s; %s", what, value, verb, expression, fix)}
}
