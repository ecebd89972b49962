package service

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func TestDivideKeepsWithinTheLimits(t *testing.T) {
	limits := order.Limits{CPU: 2, Memory: 4 << 30, Disk: 8 << 30, Processes: 2048}
	services := []order.Service{{Command: order.Shell("./api")}}
	for range order.MaxServices - 1 {
		services = append(services, order.Service{Type: order.Redis})
		left, shares, err := divide(limits, services)
		if err != nil || left.Memory < 2<<30 || left.CPU != 2 {
			t.Fatalf("%d services leave %+v: %v", len(services), left, err)
		}
		cpu := 0.0
		for _, share := range shares {
			left.Memory, left.Disk, left.Processes, cpu = left.Memory+share.Memory, left.Disk+share.Disk, left.Processes+share.Processes, cpu+share.CPU
		}
		if left.Memory != 4<<30 || left.Disk != 8<<30 || left.Processes != 2048 || cpu > 2.001 {
			t.Errorf("%d services make it %+v, and have %v cores", len(services), left, cpu)
		}
	}
	if _, _, err := divide(limits, []order.Service{{Type: order.Redis, Memory: 4 << 30}}); err == nil || !strings.Contains(err.Error(), "limits.memory") {
		t.Errorf("a service that takes all the memory: %v", err)
	}
}

func TestNewestProgramOfAVersion(t *testing.T) {
	const listing = "/pg/9.6/postgres\tpostgres (PostgreSQL) 9.6.24\n/pg/17/postgres\tpostgres (PostgreSQL) 17.2 (Debian 17.2-1)\n/broken\t\n" +
		"/opt/8/mysqld\t/opt/8/mysqld  Ver 8.4.3 for Linux\n/bin/redis-server\tRedis server v=7.0.15 sha=0:0\n"
	for version, want := range map[string]string{"": "/pg/17/postgres", "9": "/pg/9.6/postgres", "8.4": "/opt/8/mysqld", "7.0.15": "/bin/redis-server", "1": ""} {
		if got := newest(listing, version).path; got != want {
			t.Errorf("version %q is %q, want %q", version, got, want)
		}
	}
}

func TestTheFirstDatabaseIsInTheURL(t *testing.T) {
	g := &Group{members: []*member{
		{Service: order.Service{Type: order.Postgres, Port: 5432, Env: map[string]string{"POSTGRES_PASSWORD": "p@ss"}}},
		{Service: order.Service{Type: order.Postgres, Port: 5433, Exports: map[string]string{"PGUSER": "own"}}},
	}}
	last := map[string]string{}
	for _, variable := range g.Exports() {
		name, value, _ := strings.Cut(variable, "=")
		last[name] = value
	}
	if last["DATABASE_URL"] != "postgres://postgres:p%40ss@127.0.0.1:5432/postgres?sslmode=disable" || last["PGUSER"] != "own" {
		t.Errorf("the variables are %v", last)
	}
}
