package scheduler

// lane is where one of a project's calls to the outside goes: a callback's host, or a trigger's forge.
type lane struct{ project, to string }

// lanes runs such calls side by side, so many in each lane and in each project. Projects share nothing,
// so a server that hangs keeps no other project waiting. One goroutine owns it.
type lanes struct {
	perLane, perProject int
	inLane              map[lane]int
	inProject           map[string]int
	// ended has the lane of each call that is over. Its owner passes those to free.
	ended chan lane
}

func newLanes(perLane, perProject int) *lanes {
	return &lanes{perLane, perProject, map[lane]int{}, map[string]int{}, make(chan lane, perProject)}
}

func (l *lanes) hasRoom(in lane) bool {
	return l.inLane[in] < l.perLane && l.inProject[in.project] < l.perProject
}

func (l *lanes) busy() bool { return len(l.inProject) > 0 }

func (l *lanes) start(in lane, call func()) {
	l.inLane[in]++
	l.inProject[in.project]++
	go func() {
		call()
		l.ended <- in
	}()
}

// free gives back the room of a call that has ended, and of all others that have by now.
func (l *lanes) free(in lane) {
	for {
		countDown(l.inLane, in)
		countDown(l.inProject, in.project)
		select {
		case in = <-l.ended:
		default:
			return
		}
	}
}

// wait returns when every call has ended.
func (l *lanes) wait() {
	for l.busy() {
		l.free(<-l.ended)
	}
}

func countDown[K comparable](counts map[K]int, key K) {
	counts[key]--
	if counts[key] == 0 {
		delete(counts, key)
	}
}
