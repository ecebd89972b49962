package versions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// Choice is how a sandbox gets the versions that were chosen.
type Choice struct {
	Path []string `json:"path,omitempty"` // Goes before the machine's.
	Env  []string `json:"env,omitempty"`
	// Notes say which versions are used, where that is not simply the machine's and as the project asks.
	Notes []string `json:"notes,omitempty"`
	// TooOld are the notes about a language that is older than any that the project supports.
	TooOld []string `json:"tooOld,omitempty"`
}

// Choose takes what Probe printed.
func Choose(wishes []Wish, probed string) (c Choice) {
	for _, w := range wishes {
		l := w.language()
		(&chooser{Choice: &c, Wish: w, language: l, stock: l.stockIn(probed), supported: spans(w.Range)}).choose()
	}
	return c
}

type chooser struct {
	*Choice
	Wish
	language language
	stock
	supported []span
}

// plainPin matches a pin of a language's usual implementation, unlike pypy3.10 or the name of an environment.
var plainPin = lazyregexp.New(`^(v|ruby-|cpython-|python-?)?\d`)

func (c *chooser) choose() {
	var pin version
	if plainPin().MatchString(c.Pin) || c.Program == "java" {
		pin = c.language.read(c.Pin)
	}
	inUse, isPinned := c.standard, false
	if !c.inShell || c.standard == nil {
		inUse, isPinned = c.pick(pin)
	}
	title, line := c.language.title, c.language.line
	switch lowest := oldest(c.supported); {
	case isPinned:
	case inUse == nil:
		c.note("%s is not installed; %s", title, c.advice(pin))
	case slices.Compare(inUse.cut(line), lowest.cut(line)) < 0:
		c.note("%s supports %s %s, and the sandbox has %s; %s", c.RangeFile, title, c.Range, inUse, c.advice(pin))
		c.TooOld = append(c.TooOld, c.Notes[len(c.Notes)-1])
	case !allows(c.supported, inUse):
		c.note("%s supports %s %s, and %s is used; %s", c.RangeFile, title, c.Range, inUse, c.advice(pin))
	case c.Pin == "", pin != nil && inUse.startsWith(pin):
	case c.inShell:
		c.note("%s asks for %s %s, but your shell chose %s, which is used", c.PinFile, title, c.Pin, inUse)
	default:
		c.note("%s asks for %s %s, which is not installed, so %s is used; %s", c.PinFile, title, c.Pin, inUse, c.advice(pin))
	}
}

// pick takes the pinned version; or else one of its line; or else one that is supported, the machine's own if it can.
func (c *chooser) pick(pin version) (_ version, isPinned bool) {
	if i := slices.IndexFunc(c.installed, func(i installation) bool { return i.name == c.Pin }); i >= 0 && pin == nil {
		c.use(c.installed[i], c.PinFile)
		return nil, true
	}
	wishes := []func(version) bool{
		func(v version) bool { return pin != nil && v.startsWith(pin) },
		func(v version) bool {
			return pin != nil && v.startsWith(pin.cut(c.language.line)) && allows(c.supported, v)
		},
		func(v version) bool { return allows(c.supported, v) },
	}
	for rank, fits := range wishes {
		if c.standard != nil && fits(c.standard) {
			c.keepStandard()
			return c.standard, rank == 0
		}
		if best, found := c.newest(fits); found {
			c.use(best, []string{c.PinFile, c.PinFile, c.RangeFile}[rank])
			return best.version, rank == 0
		}
	}
	c.keepStandard()
	return c.standard, false
}

func (c *chooser) newest(fits func(version) bool) (best installation, found bool) {
	for _, i := range c.installed {
		if i.version != nil && fits(i.version) && slices.Compare(i.version, best.version) > 0 {
			best, found = i, true
		}
	}
	return best, found
}

func (c *chooser) use(i installation, file string) {
	if strings.Contains(i.dir, ":") {
		return
	}
	c.Path = append(c.Path, i.dir+"/bin")
	c.tellManagers(i)
	if c.Program == "java" {
		c.Env = append(c.Env, "JAVA_HOME="+i.dir)
	}
	if file != "" {
		c.note("%s %s is used, for %s", c.language.title, i.name, file)
	}
}

// keepStandard keeps shims from going by a pin that their manager cannot serve.
func (c *chooser) keepStandard() {
	if c.Pin == "" || c.standard == nil {
		return
	}
	same, _ := c.newest(func(v version) bool { return slices.Equal(v, c.standard) })
	c.tellManagers(same)
	if c.Program == "python3" {
		c.Env = append(c.Env, "UV_PYTHON="+c.standard.String())
	}
}

func (c *chooser) tellManagers(i installation) {
	if c.Program == "python3" && i.version != nil && !slices.Equal(i.version, c.standard) {
		c.Env = append(c.Env, "UV_PYTHON="+i.version.String()) // uv would download the pinned one.
	}
	for _, variable := range c.variables {
		switch {
		case variable != i.variable:
			c.Env = append(c.Env, variable+"=system")
		case i.name != c.Pin: // A pin may go on to list more versions, which the variable would hide.
			c.Env = append(c.Env, variable+"="+i.name)
		}
	}
}

func (c *chooser) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *chooser) advice(pin version) string {
	tag := pin.String()
	if pin == nil || !allows(c.supported, pin) && !oldest(c.supported).startsWith(pin) {
		tag = oldest(c.supported).cut(c.language.line).String()
	} else if c.Program == "java" {
		tag = pin.cut(1).String()
	}
	if tag == "" {
		tag = "latest"
	}
	return fmt.Sprintf(`install it, or give the order sandbox: {image: "%s:%s"}`, c.language.image, tag)
}
