package ciconfig

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// composeFiles are tried in turn. One that is made for tests comes before the one that runs the whole product.
var composeFiles = []string{
	"*compose[.-]test*.y*ml", "*compose[.-]ci.y*ml", "test/*compose.y*ml", "tests/*compose.y*ml", "compose.y*ml", "docker-compose.y*ml",
}

// dataStore matches the images that tests talk to. The rest of a Compose file is the product itself, and tools around it.
var dataStore = lazyregexp.New(`(?i)(^|/)(postgis|pgvector|timescaledb|cockroach|mongo|mongodb|memcached|rabbitmq|nats|kafka|zookeeper|redpanda|` +
	`elasticsearch|opensearch|minio|etcd|consul|cassandra|couchdb|neo4j|influxdb|clickhouse-server|redis-stack(-server)?|dynamodb-local)([:@]|$)`)

func (f *serviceFinder) readCompose() {
	for _, pattern := range composeFiles {
		files, _ := fs.Glob(f.repository, pattern)
		for _, file := range files {
			var compose map[string]any
			if len(f.Services) == 0 && f.load(file, &compose) {
				f.readComposeServices(file, mapping(compose["services"]))
			}
		}
	}
}

func (f *serviceFinder) readComposeServices(file string, services map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(services)) {
		given := mapping(services[name])
		c := container{
			name: name, image: interpolate(strings.Join(texts(given["image"]), "")),
			env: variablesOf(given["environment"], interpolate), command: composeCommand(given["command"]),
		}
		if given["profiles"] != nil || knownType(c.image) == "" && !dataStore().MatchString(c.image) {
			continue
		}
		ports, _ := given["ports"].([]any)
		for _, port := range ports {
			if long := mapping(port); long["target"] != nil {
				port = fmt.Sprint(cmp.Or(long["published"], long["target"]), ":", long["target"])
			}
			c.ports = append(c.ports, interpolate(fmt.Sprint(port)))
		}
		if mountsFiles(given["volumes"]) {
			f.Skipped = append(f.Skipped, file+": the service "+name+" does not get the files that it mounts; load them in setup if the tests need them")
		}
		f.add(file, c.service(), nil)
	}
}

func mountsFiles(volumes any) bool {
	return slices.ContainsFunc(texts(volumes), func(volume string) bool { return strings.HasPrefix(volume, ".") })
}

func composeCommand(given any) order.Command {
	words := texts(given)
	if line, isText := given.(string); isText {
		words, _ = shellquote.Split(line) // Compose would refuse it.
	}
	if len(words) == 0 {
		return order.Command{}
	}
	return order.Command{List: words}
}

// interpolate fills in Compose's variables as on a machine that sets none: ${PORT:-5432} is 5432.
func interpolate(text string) string {
	return os.Expand(text, func(variable string) string {
		if variable == "$" {
			return "$"
		}
		if _, fallback, has := strings.Cut(variable, "-"); has {
			return fallback
		}
		return unresolved
	})
}
