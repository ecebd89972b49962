package ciconfig

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// aboutServices matches the names of the variables by which tests find a database.
var aboutServices = lazyregexp.New(`(?i)^PG|POSTGRES|MYSQL|MARIADB|REDIS|VALKEY|DATABASE|(^|_)(DB|DSN)`)

// FoundServices are the servers that a repository's CI gives its tests.
type FoundServices struct {
	Services []order.Service `json:"services,omitempty"`
	From     []string        `json:"from,omitempty"`    // For each service, its file and job.
	Skipped  []string        `json:"skipped,omitempty"` // Each says what, and why.
}

// Services reads them from a repository's workflows, or if those have none, from its Compose file.
//
// A known service comes without the version that CI names, so that the one which is installed serves.
func Services(repository fs.FS) FoundServices {
	f := &serviceFinder{repository: repository}
	for _, read := range []func(){f.readGitHub, f.readGitLab, f.readCompose, f.readTravis} {
		if read(); len(f.Services) > 0 {
			break
		}
	}
	return f.FoundServices
}

type serviceFinder struct {
	FoundServices
	repository fs.FS
}

// load leaves it to Propose to say that a file cannot be read.
func (f *serviceFinder) load(file string, into any) bool {
	return new(Proposal).load(f.repository, file, into)
}

// container is a service as CI systems and Compose describe one.
type container struct {
	name, image string
	ports       []string // Each is [address:][outside:]inside[/protocol].
	env         map[string]string
	command     order.Command
}

// knownType returns the type of service that an image holds, or "".
func knownType(image string) string {
	withoutDigest, _, _ := strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(withoutDigest), ":")
	return order.ServiceType(strings.TrimSuffix(name, "-server"))
}

func (c container) service() order.Service {
	s := order.Service{Name: c.name, Type: knownType(c.image), Env: c.env}
	if s.Type == "" {
		s.Image, s.Command = c.image, c.command
	}
	for _, published := range c.ports {
		outside, inside := splitPorts(published)
		if s.Type != "" && inside == order.UsualPort(s.Type) {
			s.Port = outside
			break
		}
		if s.Type == "" && len(c.ports) == 1 {
			s.Port = inside
		}
	}
	return s
}

func splitPorts(published string) (outside, inside int) {
	published, _, _ = strings.Cut(published, "/")
	parts := strings.Split(published, ":")
	inside, _ = strconv.Atoi(parts[len(parts)-1]) // A range, or an expression, counts as no port.
	outside, _ = strconv.Atoi(parts[max(len(parts)-2, 0)])
	return cmp.Or(outside, inside), inside
}

// add takes a service, with those of a job's variables that concern it, unless an earlier job has given its like.
func (f *serviceFinder) add(from string, s order.Service, variables map[string]string) {
	maps.DeleteFunc(s.Env, isUnresolved)
	if len(s.Env) == 0 {
		s.Env = nil
	}
	s.Exports = f.exportsFor(s, variables)
	alone := []order.Service{s}
	var ps input.Problems
	order.CompleteServices(&ps, alone)
	s = alone[0]
	alike := func(other order.Service) bool { return other.Name == s.Name || other.Port == s.Port && s.Port != 0 }
	switch {
	case strings.Contains(s.Image, unresolved):
		f.skip(from, s.Name, "only CI can tell which image it is")
	case len(ps) > 0:
		f.skip(from, s.Name, ps[0].Message)
	case slices.ContainsFunc(f.Services, alike):
	case len(f.Services) == order.MaxServices:
		f.skip(from, s.Name, "there are too many")
	default:
		f.Services, f.From = append(f.Services, s), append(f.From, from)
	}
}

func (f *serviceFinder) skip(from, name, why string) {
	const most = 20
	if len(f.Skipped) < most {
		f.Skipped = append(f.Skipped, from+": the service "+input.Clip(name)+" is left out: "+why)
	}
}

func isUnresolved(_, value string) bool { return strings.Contains(value, unresolved) }

// exportsFor picks the variables that lead tests to a service, less those that an earlier service exports.
func (f *serviceFinder) exportsFor(s order.Service, variables map[string]string) (exports map[string]string) {
	port := ":" + strconv.Itoa(cmp.Or(s.Port, order.UsualPort(s.Type)))
	for name, value := range variables {
		concerns := aboutServices().MatchString(name) || strings.Contains(strings.ToLower(name), s.Name) ||
			strings.Contains(value, "localhost"+port) || strings.Contains(value, "127.0.0.1"+port)
		taken := slices.ContainsFunc(f.Services, func(earlier order.Service) bool { return earlier.Exports[name] != "" })
		if !concerns || taken || isUnresolved(name, value) || strings.ContainsAny(name, "-. ") {
			continue
		}
		if exports == nil {
			exports = map[string]string{}
		}
		exports[name] = value
	}
	return exports
}

// variablesOf reads a mapping of variables, or a list of NAME=value.
func variablesOf(value any, resolve func(string) string) map[string]string {
	variables := map[string]string{}
	for name, given := range mapping(value) {
		if text := texts(given); len(text) == 1 {
			variables[name] = resolve(text[0])
		}
	}
	if _, isList := value.([]any); !isList {
		return variables
	}
	for _, assignment := range texts(value) {
		if name, text, assigns := strings.Cut(assignment, "="); assigns {
			variables[name] = resolve(text)
		}
	}
	return variables
}
