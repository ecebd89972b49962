package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// refusal matches how clients report that nothing listens on a port of the loopback, each in its own order of words.
var refusal = lazyregexp.New(`(?i)ECONNREFUSED [\w.:\[\]]*:(\d+)` +
	`|(?:localhost|127\.0\.0\.1|::1)\b[^\n]{0,40}?(?::|port[ =]|, )(\d{2,5})\b[^\n]{0,160}?refused` +
	`|refused\b[^\n]{0,60}?(?:localhost|127\.0\.0\.1|::1)\b[^\n]{0,12}?(?::|port )(\d{2,5})\b` +
	`|\.s\.PGSQL\.(\d+)` +
	`|Can't connect to (?:local )?(?:MySQL )?server()`)

// firstEphemeral starts the ports that a test picks for a server of its own.
const firstEphemeral = 32768

// RefusedPort returns a port on which a failing check found nothing listening, other than these, or zero.
func (r *Result) RefusedPort(served []int) int {
	if r.Clean() {
		return 0
	}
	outputs := []string{r.Tail}
	for _, test := range r.Report.Failures() {
		outputs = append(outputs, test.Output)
	}
	for _, output := range outputs {
		for _, match := range refusal().FindAllStringSubmatch(output, 20) {
			port, err := strconv.Atoi(match[1] + match[2] + match[3] + match[4])
			if err != nil { // MySQL's clients name no port.
				port = order.UsualPort(order.MySQL)
			}
			if port < firstEphemeral && !slices.Contains(served, port) {
				return port
			}
		}
	}
	return 0
}

// ServiceAdvice names the line that would put a server on a port.
func ServiceAdvice(port int) string {
	service := fmt.Sprintf("{name: NAME, image: IMAGE, port: %d}", port)
	for _, known := range []string{order.Postgres, order.MySQL, order.Redis} {
		if order.UsualPort(known) == port {
			service = known
		}
	}
	return fmt.Sprintf("the tests find nothing on port %d; if they need a server there, add this line to the order or to %s: services: [%s]", port, order.DefaultsFile, service)
}
