package setup

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
)

// Area is the workspace or the home directory, around a step.
type Area struct {
	Lower         fs.FS           // What the box started with.
	Before, After []sandbox.Entry // What the box had written.
	Caches        []string        // Directories that are no step's product.
}

// Effects is what a step did to an area, with the meanings that Step gives.
type Effects struct {
	Products, Replaced []string
	Entangled          bool
}

// Effects compares the area before and after its step.
func (a Area) Effects() (effects Effects) {
	finder := productFinder{lower: a.Lower, given: map[string]bool{}, found: map[string]string{".": ""}}
	for _, cache := range a.Caches {
		finder.give(cache)
	}
	earlier := map[string]sandbox.Entry{}
	for _, e := range a.Before {
		earlier[e.Path] = e
		finder.give(e.Path)
	}
	products := map[string]bool{}
	for _, e := range a.After {
		old, wasWritten := earlier[e.Path]
		delete(earlier, e.Path)
		product := finder.productOf(e.Path)
		switch {
		case product != "":
			products[product] = true
		case wasWritten:
			effects.Entangled = effects.Entangled || old != e && (old.Kind != sandbox.Directory || e.Kind != sandbox.Directory)
		case finder.isLowerFile(e.Path):
			effects.Replaced = append(effects.Replaced, e.Path)
		}
	}
	effects.Entangled = effects.Entangled || len(earlier) > 0 // It removed what is left.
	effects.Products = slices.Sorted(maps.Keys(products))
	return effects
}

// productFinder tells what a step made from what it was given.
type productFinder struct {
	lower fs.FS
	given map[string]bool
	found map[string]string
}

func (f productFinder) give(name string) {
	for ; name != "." && !f.given[name]; name = path.Dir(name) {
		f.given[name] = true
	}
}

// productOf returns the path, or its highest directory, that did not exist before the step.
func (f productFinder) productOf(name string) string {
	product, known := f.found[name]
	if known {
		return product
	}
	product = f.productOf(path.Dir(name))
	if product == "" && !f.given[name] && (f.isLowerFile(path.Dir(name)) || !f.inLower(name)) {
		product = name
	}
	f.found[name] = product
	return product
}

func (f productFinder) inLower(name string) bool {
	_, err := fs.Lstat(f.lower, name)
	return err == nil
}

func (f productFinder) isLowerFile(name string) bool {
	info, err := fs.Lstat(f.lower, name)
	return err == nil && !info.IsDir()
}
