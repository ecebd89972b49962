package service

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/drydock/drydock/pkg/order"
)

var postgres = server{
	programs: []string{"postgres"},
	dirs:     []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*", "/usr/local/pgsql/bin"},
	image:    "postgres", defaultTag: "17",
	// The official image sorts text as en_US does, where a machine may have only C. Small log segments are quick to copy on write.
	create: `set -e
PATH=$(dirname "$(readlink -f "$(command -v "$SERVER")")"):$PATH
for locale in en_US.utf8 C.UTF-8 C; do
	initdb -D data -U postgres -A trust -E UTF8 --locale=$locale --wal-segsize=1 --no-sync >log 2>&1 && break
done
test -d data || { cat log; exit 1; }
printf '%s\n' "$SQL" | postgres --single -j -F -D data -c exit_on_error=on postgres >/dev/null`,
	run: `chmod 700 data && exec "$SERVER" -D data -p 5432 -h 127.0.0.1 -k /tmp -F -c full_page_writes=off -c shared_buffers=32MB -c max_connections=200 -c max_prepared_transactions=20`,
	// It takes connections while it is still starting, and refuses them.
	ready: `PATH=${SERVER%/*}:$PATH; ! command -v pg_isready >/dev/null || pg_isready -h 127.0.0.1 -p 5432 -U postgres`,

	scriptEnv: func(s order.Service) []string { return []string{"SQL=" + postgresAccountOf(s).statements()} },
	imageEnv:  func(order.Service) []string { return []string{"POSTGRES_HOST_AUTH_METHOD=trust"} },
	exports: func(s order.Service) []string {
		a := postgresAccountOf(s)
		env := []string{
			"DATABASE_URL=" + address("postgres", s, a.user, a.password, a.database) + "?sslmode=disable",
			"PGHOST=127.0.0.1", "PGPORT=" + strconv.Itoa(s.Port), "PGUSER=" + a.user, "PGDATABASE=" + a.database,
		}
		if a.password != "" {
			env = append(env, "PGPASSWORD="+a.password)
		}
		return env
	},
}

type postgresAccount struct{ user, password, database string }

// postgresAccountOf reads the variables of the official image, and of Bitnami's.
func postgresAccountOf(s order.Service) postgresAccount {
	user := setting(s, "postgres", "POSTGRES_USER", "POSTGRESQL_USERNAME")
	return postgresAccount{
		user:     user,
		password: setting(s, "", "POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"),
		database: setting(s, user, "POSTGRES_DB", "POSTGRESQL_DATABASE"),
	}
}

// statements makes the account. In single-user mode, a statement ends at a semicolon and an empty line.
func (a postgresAccount) statements() string {
	quote := func(name string) string { return `"` + strings.NewReplacer(`"`, `""`, "\n", " ").Replace(name) + `"` }
	var sql strings.Builder
	if a.user != "postgres" {
		fmt.Fprintf(&sql, "CREATE ROLE %s SUPERUSER CREATEDB CREATEROLE REPLICATION LOGIN;\n\n", quote(a.user))
	}
	if a.database != "postgres" {
		fmt.Fprintf(&sql, "CREATE DATABASE %s OWNER %s;\n\n", quote(a.database), quote(a.user))
	}
	return sql.String()
}
