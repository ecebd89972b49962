package local

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// hostUser returns who a box's user is on the host.
func hostUser() (uid, gid int) {
	if os.Geteuid() == 0 {
		return HostID, HostID
	}
	return os.Geteuid(), os.Getegid()
}

// users are the host's ids that a box's user namespace maps, its own user's first. It has no uid 0.
type users struct{ uids, gids []int }

// usersOf returns those that a plan needs, or with nil, those that every plan does.
func usersOf(plan *jail.Plan) users {
	uid, gid := hostUser()
	u := users{[]int{uid}, []int{gid}}
	if os.Geteuid() != 0 {
		return u
	}
	// The runtime has to get through directories such as /root to what it
	// mounts, and its capabilities count only on files whose owners are
	// mapped. Nothing in the box can become these users.
	u.uids, u.gids = append(u.uids, 0), append(u.gids, 0)
	if plan != nil {
		for _, st := range closedParents(plan) {
			u.uids, u.gids = appendNew(u.uids, int(st.Uid)), appendNew(u.gids, int(st.Gid))
		}
	}
	return u
}

func (u users) apply(attr *syscall.SysProcAttr) {
	if os.Geteuid() == 0 {
		attr.GidMappingsEnableSetgroups = true
		attr.Credential = &syscall.Credential{Uid: jail.UID, Gid: jail.GID}
	}
	attr.UidMappings, attr.GidMappings = idMap(jail.UID, u.uids), idMap(jail.GID, u.gids)
}

// idMap maps the first host id to user, and the rest downwards from "nobody",
// which is how unmapped owners look too.
func idMap(user int, host []int) []syscall.SysProcIDMap {
	const nobody = 65534
	m := []syscall.SysProcIDMap{{ContainerID: user, HostID: host[0], Size: 1}}
	for i, id := range host[1:] {
		m = append(m, syscall.SysProcIDMap{ContainerID: nobody - i, HostID: id, Size: 1})
	}
	return m
}

// closedParents returns the directories on the way to the plan's paths that
// not everyone may enter.
func closedParents(plan *jail.Plan) (closed []syscall.Stat_t) {
	paths := append(plan.Lower(), plan.State)
	if plan.Image != nil {
		paths = append(paths, plan.Image.Layers...)
	}
	for _, node := range plan.Nodes {
		if node.Kind == jail.Bind {
			paths = append(paths, node.Data)
		}
	}
	seen := map[string]bool{"/": true}
	for _, path := range paths {
		for dir := filepath.Dir(path); !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			var st syscall.Stat_t
			if syscall.Stat(dir, &st) == nil && st.Mode&0o001 == 0 {
				closed = append(closed, st)
			}
		}
	}
	return closed
}

func appendNew(ids []int, id int) []int {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}
