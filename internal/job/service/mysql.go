package service

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/drydock/drydock/pkg/order"
)

// mysqlOptions keep a server small, and the same from its creation on.
const mysqlOptions = `--no-defaults --datadir="$HOME/data" --innodb-buffer-pool-size=32M --performance-schema=OFF --skip-log-bin`

// mysql is served by MariaDB where that is what a machine has, as on Debian.
var mysql = mysqlServer("mysql", "8.4", "mysqld", "mariadbd")

var mariadb = mysqlServer("mariadb", "11.4", "mariadbd")

func mysqlServer(image, defaultTag string, programs ...string) server {
	return server{
		programs: programs,
		dirs:     []string{"/usr/sbin", "/usr/libexec"},
		image:    image, defaultTag: defaultTag,
		create: `set -e
bin=$(dirname "$(readlink -f "$(command -v "$SERVER")")")
PATH=$bin:$bin/../bin:$bin/../scripts:$PATH
case $("$SERVER" --version) in
*MariaDB*) mariadb-install-db ` + mysqlOptions + ` --innodb-log-file-size=8M --auth-root-authentication-method=normal --skip-test-db >log 2>&1 || { cat log; exit 1; }
	openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=localhost -keyout key.pem -out cert.pem >log 2>&1 || rm -f key.pem ;;
*) "$SERVER" ` + mysqlOptions + ` --loose-innodb-redo-log-capacity=8M --initialize-insecure ;;
esac`,
		// MariaDB is given what MySQL has by itself: a certificate, and room for large packets.
		run: `test ! -e key.pem || set -- --ssl-key="$HOME/key.pem" --ssl-cert="$HOME/cert.pem"
printf '%s\n' "$SQL" >init.sql && exec "$SERVER" ` + mysqlOptions + ` "$@" --max-allowed-packet=64M --innodb-log-file-size=8M --loose-innodb-redo-log-capacity=8M \
	--port=3306 --bind-address=127.0.0.1 --socket=/tmp/mysql.sock --pid-file=/tmp/mysql.pid --loose-mysqlx=OFF --secure-file-priv=/tmp \
	--character-set-server=utf8mb4 --local-infile=ON --innodb-flush-log-at-trx-commit=0 --init-file="$HOME/init.sql"`,

		scriptEnv: func(s order.Service) []string { return []string{"SQL=" + mysqlAccountOf(s).statements()} },
		imageEnv: func(s order.Service) []string {
			a := mysqlAccountOf(s)
			if a.rootPassword != "" {
				return []string{"MYSQL_DATABASE=" + a.database}
			}
			return []string{"MYSQL_DATABASE=" + a.database, "MYSQL_ALLOW_EMPTY_PASSWORD=yes"}
		},
		exports: func(s order.Service) []string {
			a := mysqlAccountOf(s)
			return []string{"MYSQL_URL=" + address("mysql", s, a.user, a.password, a.database), "MYSQL_HOST=127.0.0.1", "MYSQL_TCP_PORT=" + strconv.Itoa(s.Port)}
		},
	}
}

type mysqlAccount struct{ user, password, database, rootPassword string }

// mysqlAccountOf reads the variables of the official images.
func mysqlAccountOf(s order.Service) mysqlAccount {
	a := mysqlAccount{
		user:         setting(s, "root", "MYSQL_USER", "MARIADB_USER"),
		password:     setting(s, "", "MYSQL_PASSWORD", "MARIADB_PASSWORD"),
		database:     setting(s, "test", "MYSQL_DATABASE", "MARIADB_DATABASE"),
		rootPassword: setting(s, "", "MYSQL_ROOT_PASSWORD", "MARIADB_ROOT_PASSWORD"),
	}
	if a.user == "root" {
		a.password = a.rootPassword
	}
	return a
}

// statements makes the account. An init file has one statement on each line.
func (a mysqlAccount) statements() string {
	text := func(value string) string {
		return "'" + strings.NewReplacer(`\`, `\\`, "'", "''", "\n", `\n`).Replace(value) + "'"
	}
	var sql strings.Builder
	fmt.Fprintf(&sql, "CREATE DATABASE IF NOT EXISTS `%s`;\n", strings.NewReplacer("`", "``", "\n", " ").Replace(a.database))
	sql.WriteString("DROP USER IF EXISTS 'root'@'127.0.0.1', 'root'@'::1';\n") // MariaDB's, which have no password.
	fmt.Fprintf(&sql, "ALTER USER 'root'@'localhost' IDENTIFIED BY %s;\n", text(a.rootPassword))
	if a.user != "root" {
		fmt.Fprintf(&sql, "CREATE USER %s@'%%' IDENTIFIED BY %s;\n", text(a.user), text(a.password))
		fmt.Fprintf(&sql, "GRANT ALL ON *.* TO %s@'%%' WITH GRANT OPTION;\n", text(a.user))
	}
	return sql.String()
}
