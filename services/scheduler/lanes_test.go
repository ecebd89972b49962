package scheduler

import "testing"

func TestAFullLaneLeavesRoomInOthers(t *testing.T) {
	l, hang := newLanes(1, 2), make(chan struct{})
	l.start(lane{"p", "a"}, func() { <-hang })
	if l.hasRoom(lane{"p", "a"}) || !l.hasRoom(lane{"p", "b"}) {
		t.Error("a lane's limit is not its own")
	}
	l.start(lane{"p", "b"}, func() { <-hang })
	if l.hasRoom(lane{"p", "c"}) || !l.hasRoom(lane{"q", "a"}) {
		t.Error("a project's limit is not its own")
	}
	close(hang)
	l.wait()
	if !l.hasRoom(lane{"p", "a"}) {
		t.Error("room was not given back")
	}
}
