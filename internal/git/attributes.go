package git

import "strings"

// ParseAttributes reads what git check-attr -z says of one attribute. It returns the paths that give it a value.
func ParseAttributes(out []byte) map[string]string {
	values := map[string]string{}
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 3; fields = fields[3:] {
		switch value := fields[2]; value {
		case "unspecified", "unset", "set", "":
		default:
			values[fields[0]] = value
		}
	}
	return values
}
