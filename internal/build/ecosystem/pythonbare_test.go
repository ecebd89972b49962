package ecosystem

import (
	"testing"
	"testing/fstest"
)

func TestOnlyARealBuildStepNeedsARegistry(t *testing.T) {
	for hooks, want := range map[string]appetite{versioneerHooks: wantsTools, `cmdclass={"build_py": Generate}`: needsLibraries} {
		p := project{fstest.MapFS{"setup.py": {Data: []byte("setup(name='a',\n" + hooks + ")")}}, "."}
		if got := p.pythonAppetite(); got != want {
			t.Errorf("%s: %v", hooks, got)
		}
	}
}
