package check_test

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/verdict/check"
)

func TestRefusedPort(t *testing.T) {
	for output, want := range map[string]int{
		"dial tcp 127.0.0.1:5432: connect: connection refused":                                    5432,
		"dial tcp [::1]:6379: connect: connection refused":                                        6379,
		"Error: connect ECONNREFUSED ::1:27017":                                                   27017,
		`connection to server at "localhost" (127.0.0.1), port 5433 failed: Connection refused`:   5433,
		`connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed: No such file`: 5432,
		"Error 111 connecting to localhost:6379. Connection refused.":                             6379,
		"Errno::ECONNREFUSED: Connection refused - connect(2) for 127.0.0.1:11211":                11211,
		"(2003, \"Can't connect to MySQL server on '127.0.0.1' ([Errno 111])\")":                  3306,
		"dial tcp 127.0.0.1:41873: connect: connection refused":                                   0, // The test's own.
		"dial tcp 127.0.0.1:9200: connect: connection refused":                                    0, // A service has it.
		"dial tcp 10.1.2.3:5432: connect: connection refused":                                     0,
		"listening on localhost:8080\nthe order was refused":                                      0,
	} {
		if got := (&check.Result{ExitCode: 1, Tail: output}).RefusedPort([]int{9200}); got != want {
			t.Errorf("%q gives port %d, want %d", output, got, want)
		}
		if got := (&check.Result{Tail: output}).RefusedPort(nil); got != 0 {
			t.Errorf("%q gives port %d in a check that passed", output, got)
		}
	}
	for port, want := range map[int]string{5432: "services: [postgres]", 9200: "image: IMAGE, port: 9200}]"} {
		if advice := check.ServiceAdvice(port); !strings.HasSuffix(advice, want) {
			t.Errorf("the advice for %d is %q", port, advice)
		}
	}
}
