package order

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// MaxServices is how many services a sandbox can have.
const MaxServices = 8

// The types of service that Drydock knows how to start.
const (
	Postgres = "postgres"
	MySQL    = "mysql"
	MariaDB  = "mariadb"
	Redis    = "redis"
)

var (
	usualPorts = map[string]int{Postgres: 5432, MySQL: 3306, MariaDB: 3306, Redis: 6379}
	// otherNames are what the same servers are also called.
	otherNames = map[string]string{"postgresql": Postgres, "valkey": Redis}

	serviceName    = lazyregexp.New(`^[a-z0-9]([a-z0-9_-]{0,38}[a-z0-9])?$`)
	serviceVersion = lazyregexp.New(`^\d{1,4}(\.\d{1,4}){0,2}$`)
)

// Service is a server that every sandbox of a run has on its loopback. Exactly one of Type, Image and Command says what it is,
// except that an Image may also have a Type, and a Command as its arguments.
type Service struct {
	Name    string            `json:"name" doc:"Names its log, and is a host name for it in the sandbox."`
	Type    string            `json:"type,omitempty" enum:"postgres,mysql,mariadb,redis" doc:"A server that Drydock knows. The default is the name, if that is one."`
	Version string            `json:"version,omitempty" doc:"With type: the version, like 17 or 8.4. The default is the one that is installed."`
	Image   string            `json:"image,omitempty" doc:"An image to run, with its own entrypoint."`
	Command Command           `json:"command,omitzero" doc:"What to run, in the workspace. With image: in place of the image's command."`
	Port    int               `json:"port,omitempty" minimum:"1" maximum:"65535" doc:"The default is the type's usual port, or those that the image exposes."`
	Ready   Command           `json:"ready,omitzero" doc:"Succeeds once the service can be used. The default is a connection to its port."`
	Env     map[string]string `json:"env,omitempty" doc:"Variables for the service itself, such as POSTGRES_DB."`
	Exports map[string]string `json:"exports,omitempty" doc:"Variables for setup, the agent and the checks, unless the order sets them."`
	Memory  Size              `json:"memory,omitempty" doc:"Its part of limits.memory. The default is a quarter, and less with more than two services."`
}

// ServiceType returns the type of service that a word or an image's last name stands for, or "".
func ServiceType(name string) string {
	name = strings.ToLower(name)
	if usualPorts[name] != 0 {
		return name
	}
	return otherNames[name]
}

// UsualPort returns the port of a type of service, or zero.
func UsualPort(serviceType string) int { return usualPorts[serviceType] }

// InWorkspace reports whether the service is a command in the sandbox itself. The others have one of their own.
func (s Service) InWorkspace() bool { return s.Image == "" && !s.Command.IsZero() }

// UnmarshalShort reads a type with an optional version, like postgres:17, or an image.
func (s *Service) UnmarshalShort(text string) error {
	text = strings.TrimSpace(text)
	withoutDigest, _, _ := strings.Cut(text, "@")
	name, tag, _ := strings.Cut(path.Base(withoutDigest), ":")
	*s = Service{Name: name}
	isKnown := ServiceType(name) != "" && !strings.ContainsAny(text, "/@")
	switch {
	case isKnown && serviceVersion().MatchString(tag):
		s.Version = tag
	case strings.ContainsAny(text, ":/@"):
		s.Image = text
	}
	return nil
}

// UnmarshalJSON reads a string or an object.
func (s *Service) UnmarshalJSON(data []byte) error {
	type fields Service
	if data[0] != '"' {
		return json.Unmarshal(data, (*fields)(s))
	}
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return s.UnmarshalShort(text)
}

// CompleteServices fills in the defaults of the field services, and records what is wrong.
func CompleteServices(ps *input.Problems, services []Service) {
	if len(services) > MaxServices {
		ps.Add("services", "there are more than %d", MaxServices)
		return
	}
	for i := range services {
		s, field := &services[i], input.Index("services", i)
		s.complete(ps, field)
		for _, earlier := range services[:i] {
			if earlier.Name == s.Name {
				ps.Add(field+".name", "%q names another service too; give each its own name", input.Clip(s.Name))
			} else if s.Port != 0 && earlier.Port == s.Port {
				ps.Add(field+".port", "%s has the port %d already; give this one another", earlier.Name, s.Port)
			}
		}
	}
}

func (s *Service) complete(ps *input.Problems, field string) {
	s.Name = strings.ToLower(strings.TrimSpace(cmp.Or(s.Name, s.Type)))
	if !serviceName().MatchString(s.Name) || s.Name == "localhost" {
		ps.Add(field+".name", "%q cannot name a service; use up to 40 letters, digits, _ and -", input.Clip(s.Name))
		return
	}
	s.Image = strings.TrimSpace(s.Image)
	checkImage(ps, field+".image", s.Image)
	s.completeType(ps, field)
	s.Port = cmp.Or(s.Port, usualPorts[s.Type])
	if s.Port < 0 || s.Port > 65535 {
		ps.Add(field+".port", "%d is not a port; write a number from 1 to 65535", s.Port)
	}
	if !s.Command.IsZero() {
		CheckCommand(ps, field+".command", s.Command)
	}
	if !s.Ready.IsZero() {
		CheckCommand(ps, field+".ready", s.Ready)
	}
	checkVariables(ps, field+".env", s.Env)
	checkVariables(ps, field+".exports", s.Exports)
	if s.Memory != 0 && s.InWorkspace() {
		ps.Add(field+".memory", "a command shares the sandbox's own memory; remove this, and set limits.memory")
	} else if s.Memory != 0 && s.Memory < minMemory {
		ps.Add(field+".memory", "%s is too little; write at least 32Mi, with its unit", s.Memory)
	}
}

func (s *Service) completeType(ps *input.Problems, field string) {
	types := slices.Sorted(maps.Keys(usualPorts))
	switch {
	case s.Type != "" && s.InWorkspace():
		ps.Add(field+".type", "Drydock starts such a service itself; remove either this or command")
	case s.Type != "":
		s.Type = cmp.Or(ServiceType(s.Type), s.Type)
		ps.Choose(field+".type", &s.Type, types...)
	case !s.InWorkspace():
		s.Type = ServiceType(s.Name)
	}
	if s.Type == "" && s.Image == "" && s.Command.IsZero() {
		ps.Add(field, "%q is not a service that Drydock knows; %s (any other needs an image or a command)", s.Name, input.Suggest(s.Name, types))
	}
	switch {
	case s.Version == "":
	case s.Type == "" || s.Image != "":
		ps.Add(field+".version", "applies only to a type without an image; an image has its version in its tag")
	case !serviceVersion().MatchString(s.Version):
		ps.Add(field+".version", "%q is not a version; write it like 17 or 8.4", input.Clip(s.Version))
	}
}
