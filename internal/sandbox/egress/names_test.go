package egress

import "testing"

func TestHostsThatCannotExistDoNot(t *testing.T) {
	b := newBox(t, Policy{Allow: []string{"db.internal:5432", "*.ours.test"}})
	for name, want := range map[string]bool{
		"nonexistent": true, "com": true, "a.invalid": true, "fake.example.com": true, "other.internal": true, "printer.local": true,
		"db.internal": false, "api.ours.test": false, "example.com": false, "www.example.org": false, "someone.github.io": false, "a.co.uk": false,
	} {
		if b.Denies(name) != want {
			t.Errorf("%s: denied is %v", name, !want)
		}
	}
}
