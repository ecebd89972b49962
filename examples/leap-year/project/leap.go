// Package leap is the example's project. It has a bug, for the agent to fix.
package leap

// IsLeap reports whether a year of the Gregorian calendar has a 29th of February.
func IsLeap(year int) bool {
	return year%4 == 0
}
