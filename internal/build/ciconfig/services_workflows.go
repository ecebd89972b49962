package ciconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

var (
	// serverAction matches an action that starts a server on the runner, such as setup-postgres or redis-github-action.
	serverAction = lazyregexp.New(`(?i)/(?:(?:actions?-)?setup-(postgres(?:ql)?|mysql|mariadb|redis|valkey)|(postgres(?:ql)?|mysql|mariadb|redis|valkey)-(?:github-)?action)@`)
	// serverStart matches a script that starts one of those that GitHub's runners have installed.
	serverStart = lazyregexp.New(`(?:systemctl (?:re)?start|service|/etc/init\.d/) ?(postgresql|mysql|mariadb|redis)\b`)
	newDatabase = lazyregexp.New("(?i)create database (?:if not exists )?[\"`\\\\]*(\\w+)|createdb\\b.* (\\w+)\\s*(?:\\n|$)")
	// publishedPort is the expression for the port that CI gave a service.
	publishedPort = lazyregexp.New(`^job\.services\.[\w-]+\.ports\[['"]?(\d+)['"]?\]$`)
)

// settingPrefixes start the names of the variables that set up each type's official image.
var settingPrefixes = map[string]string{order.Postgres: "POSTGRES_", order.MySQL: "MYSQL_", order.MariaDB: "MYSQL_"}

func (f *serviceFinder) readGitHub() {
	for _, dir := range []string{".github", ".gitea", ".forgejo"} {
		files, _ := fs.Glob(f.repository, dir+"/workflows/*.y*ml")
		for _, file := range files {
			var workflow map[string]any
			if !f.load(file, &workflow) || !runsOnChanges(workflow["on"]) {
				continue
			}
			jobs := mapping(workflow["jobs"])
			for _, id := range slices.Sorted(maps.Keys(jobs)) {
				if job := mapping(jobs[id]); job["environment"] == nil && !deploying().MatchString(id) {
					f.readGitHubJob(file+", job "+id, workflow["env"], job)
				}
			}
		}
	}
}

func (f *serviceFinder) readGitHubJob(from string, workflowEnv any, job map[string]any) {
	values, variables := matrixValues(mapping(mapping(job["strategy"])["matrix"])), map[string]string{}
	resolve := func(text string) string {
		return expression().ReplaceAllStringFunc(text, func(match string) string {
			name := expression().FindStringSubmatch(match)[1]
			if port := publishedPort().FindStringSubmatch(name); port != nil {
				return port[1]
			}
			return cmp.Or(values[name], variables[strings.TrimPrefix(name, "env.")], unresolved)
		})
	}
	maps.Copy(variables, variablesOf(workflowEnv, resolve))
	maps.Copy(variables, variablesOf(job["env"], resolve))
	var services []order.Service
	containers := mapping(job["services"])
	for _, name := range slices.Sorted(maps.Keys(containers)) {
		given := mapping(containers[name])
		image := resolve(strings.Join(slices.Concat(texts(containers[name]), texts(given["image"])), ""))
		if image == unresolved && order.ServiceType(name) != "" {
			image = name
		}
		services = append(services, container{name: name, image: image, ports: texts(given["ports"]), env: variablesOf(given["env"], resolve)}.service())
	}
	var database string
	steps, _ := job["steps"].([]any)
	for _, given := range steps {
		step := mapping(given)
		maps.Copy(variables, variablesOf(step["env"], resolve))
		script := resolve(strings.Join(texts(step["run"]), "\n"))
		services = append(services, startedBy(fmt.Sprint(step["uses"]), variablesOf(step["with"], resolve), script)...)
		database = cmp.Or(database, databaseCreatedBy(script))
	}
	for _, s := range services {
		f.add(from, withDatabase(s, database), variables)
	}
}

// startedBy returns the servers that a step starts on the runner itself.
func startedBy(action string, inputs map[string]string, script string) (services []order.Service) {
	for _, started := range serverStart().FindAllStringSubmatch(script, order.MaxServices) {
		known := order.ServiceType(started[1])
		services = append(services, order.Service{Name: known, Type: known})
	}
	named := serverAction().FindStringSubmatch(action)
	if named == nil || inputs["auto-start"] == "false" {
		return services
	}
	known := order.ServiceType(named[1] + named[2])
	s := order.Service{Name: known, Type: known, Env: map[string]string{}}
	for name, value := range inputs {
		setting := settingOf(known, name)
		if setting == "PORT" {
			s.Port, _ = strconv.Atoi(value) // Else it is the usual one.
		} else if setting != "" && settingPrefixes[known] != "" {
			s.Env[settingPrefixes[known]+setting] = value
		}
	}
	return append(services, s)
}

// settingOf names an action's input as the official images do, less their prefix. Each action has its own spelling.
func settingOf(serviceType, input string) string {
	words := strings.FieldsFunc(strings.ToUpper(input), func(r rune) bool { return r == ' ' || r == '-' || r == '_' })
	if len(words) == 0 {
		return ""
	}
	switch last := words[len(words)-1]; last {
	case "USER", "USERNAME":
		return "USER"
	case "DB", "DATABASE":
		return databaseSetting(serviceType)
	case "PASSWORD":
		if slices.Contains(words, "ROOT") {
			return "ROOT_PASSWORD"
		}
		return last
	case "PORT":
		if !slices.Contains(words, "TLS") && !slices.Contains(words, "CONTAINER") {
			return last
		}
	}
	return ""
}

func databaseSetting(serviceType string) string {
	if serviceType == order.Postgres {
		return "DB"
	}
	return "DATABASE"
}

// databaseCreatedBy returns the first that a script creates, or "".
func databaseCreatedBy(script string) string {
	if created := newDatabase().FindStringSubmatch(script); created != nil {
		return created[1] + created[2]
	}
	return ""
}

// withDatabase gives a service that names no database the one that a step of its job creates.
func withDatabase(s order.Service, database string) order.Service {
	prefix := settingPrefixes[s.Type]
	name := prefix + databaseSetting(s.Type)
	if database == "" || prefix == "" || s.Env[name] != "" {
		return s
	}
	env := map[string]string{name: database}
	maps.Copy(env, s.Env)
	s.Env = env
	return s
}

// readGitLab takes the services of the jobs that run on a change. GitLab gives a service all of its job's variables.
func (f *serviceFinder) readGitLab() {
	var file gitlab
	if !f.load(gitlabFile, (*map[string]any)(&file)) {
		return
	}
	resolve := func(text string) string { return ciVariable().ReplaceAllLiteralString(text, unresolved) }
	for _, id := range slices.Sorted(maps.Keys(file)) {
		job := file.job(id, 0)
		if strings.HasPrefix(id, ".") || job["script"] == nil || job["environment"] != nil || deploying().MatchString(id) {
			continue
		}
		variables := variablesOf(file["variables"], resolve)
		maps.Copy(variables, variablesOf(job["variables"], resolve))
		for _, given := range gitlabServices(job, mapping(file["default"]), file) {
			image := strings.Join(slices.Concat(texts(given), texts(mapping(given)["name"])), "")
			name, _, _ := strings.Cut(path.Base(image), ":")
			if name == "docker" { // An engine, for jobs that build images.
				continue
			}
			env := maps.Clone(variables)
			maps.DeleteFunc(env, func(name, _ string) bool { return !aboutServices().MatchString(name) })
			maps.Copy(env, variablesOf(mapping(given)["variables"], resolve))
			aliases := strings.Fields(strings.ReplaceAll(strings.Join(texts(mapping(given)["alias"]), " "), ",", " "))
			f.add(gitlabFile+", job "+id, container{name: append(aliases, name)[0], image: resolve(image), env: env}.service(), variables)
		}
	}
}

// gitlabServices returns those of the first of these levels that says which.
func gitlabServices(levels ...map[string]any) []any {
	for _, level := range levels {
		if services, given := level["services"].([]any); given {
			return services
		}
	}
	return nil
}
