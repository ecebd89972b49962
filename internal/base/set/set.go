// Package set turns a list into a map in which its items can be looked up.
package set

// Of returns a map that is true for each of the items. It is never nil.
func Of[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
