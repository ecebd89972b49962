package clip

// Tail is a writer that keeps the last Max bytes.
type Tail struct {
	Max  int
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p[max(len(p)-t.Max, 0):]...)
	if len(t.kept) > 4*t.Max {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.Max:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(len(t.kept)-t.Max, 0):]) }
