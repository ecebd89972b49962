package docker

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// account is who a box's commands run as.
type account struct {
	name     string
	uid, gid int
	files    map[string]string // The image's passwd and group, if they need a line for it.
}

// findAccount reads a user as Docker does. Unless root was asked for, it gives way to an ordinary user.
func findAccount(asked, images, passwd, group string) (a account, err error) {
	user, inGroup, _ := strings.Cut(cmp.Or(asked, images, "0"), ":")
	if a.uid, err = findID(passwd, user, "user"); err != nil {
		return a, err
	}
	if a.uid == 0 && asked == "" {
		a.uid, inGroup = jail.UID, ""
	}
	a.name, a.gid, a.files = "agent", a.uid, map[string]string{}
	line := findLine(passwd, 2, strconv.Itoa(a.uid))
	if len(line) > 3 {
		a.name, inGroup = line[0], cmp.Or(inGroup, line[3])
	}
	if inGroup != "" {
		if a.gid, err = findID(group, inGroup, "group"); err != nil {
			return a, err
		}
	}
	if line == nil {
		a.files["etc/passwd"] = withLine(passwd, jail.Account(a.uid, a.gid))
	}
	if findLine(group, 2, strconv.Itoa(a.gid)) == nil {
		a.files["etc/group"] = withLine(group, jail.Group(a.gid))
	}
	return a, nil
}

func findID(table, name, kind string) (int, error) {
	number := name
	if line := findLine(table, 0, name); len(line) > 2 {
		number = line[2]
	} else if name == "root" {
		return 0, nil
	}
	id, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("the image has no %s %q; write one that it has, or a number", kind, name)
	}
	return int(id), nil
}

// findLine returns the columns of the first line that has a value in one of them.
func findLine(table string, column int, value string) []string {
	for line := range strings.Lines(table) {
		if columns := strings.Split(strings.TrimSpace(line), ":"); len(columns) > column && columns[column] == value {
			return columns
		}
	}
	return nil
}

func withLine(table, line string) string {
	return strings.TrimPrefix(strings.TrimSuffix(table, "\n")+"\n"+line, "\n")
}
