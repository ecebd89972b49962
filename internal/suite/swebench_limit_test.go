package suite

import (
	"strings"
	"testing"
)

func TestInstancesAreReadOneAtATime(t *testing.T) {
	instanceOf := func(size int) string {
		return `{"instance_id":"a","repo":"a/b","base_commit":"c","problem_statement":"` + strings.Repeat("p", size) + `"}`
	}
	small, large := instanceOf(1), instanceOf(maxInstance*3/4)
	for name, c := range map[string]struct {
		text  string
		read  int
		fault string
	}{
		"lines":                        {small + "\n" + small + "\n", 2, ""},
		"a list larger than the limit": {" [" + large + ",\n" + large + "]\n", 2, ""},
		"a list that is cut short":     {"[" + small, 1, "instance 2"},
		"an empty list":                {"[]", 0, "no instance"},
		"an instance past the limit":   {instanceOf(maxInstance), 0, "larger than 16 MiB"},
	} {
		read, said := 0, ""
		if err := readInstances(strings.NewReader(c.text), func(instance) { read++ }); err != nil {
			said = err.Error()
		}
		if read != c.read || !strings.Contains(said, c.fault) || c.fault == "" && said != "" {
			t.Errorf("%s: read %d: %s", name, read, said)
		}
	}
}
