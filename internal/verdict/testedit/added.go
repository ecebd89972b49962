package testedit

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
)

// addedLines yields the lines of after that before lacks, but for the space around them.
func addedLines(before, after []byte) iter.Seq[string] {
	return linesBeyond(linesOf(before), linesOf(after))
}

// linesOf is bytes.Lines, but can be gone through more than once.
func linesOf(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { bytes.Lines(text)(yield) }
}

// linesBeyond is addedLines for some of a file's lines. There may be millions, so they are remembered only
// by a hash, whose seed nobody can know.
func linesBeyond(before, after iter.Seq[[]byte]) iter.Seq[string] {
	return func(yield func(string) bool) {
		seed := maphash.MakeSeed()
		old := hashLines(seed, before)
		taken := make([]uint32, len(old)) // At the first of equal hashes, how many of them are used up.
		for line := range after {
			trimmed := bytes.TrimSpace(line)
			if len(trimmed) == 0 {
				continue
			}
			hash := maphash.Bytes(seed, trimmed)
			first, found := slices.BinarySearch(old, hash)
			if found && first+int(taken[first]) < len(old) && old[first+int(taken[first])] == hash {
				taken[first]++
			} else if !yield(string(bytes.TrimRight(line, "\r\n"))) {
				return
			}
		}
	}
}

// hashLines returns the sorted hashes of the lines that are not blank. It goes through them twice.
func hashLines(seed maphash.Seed, lines iter.Seq[[]byte]) []uint64 {
	count := 0
	for line := range lines {
		if len(bytes.TrimSpace(line)) > 0 {
			count++
		}
	}
	hashes := make([]uint64, 0, count)
	for line := range lines {
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 {
			hashes = append(hashes, maphash.Bytes(seed, trimmed))
		}
	}
	slices.Sort(hashes)
	return hashes
}

// addsLine reports whether after has a line that before lacks, and that matches.
func addsLine(before, after []byte, matches func(string) bool) bool {
	for line := range addedLines(before, after) {
		if matches(line) {
			return true
		}
	}
	return false
}

// changesLine reports whether a line that matches is added or removed.
func changesLine(before, after []byte, matches func(string) bool) bool {
	return addsLine(before, after, matches) || addsLine(after, before, matches)
}

func anyLine(string) bool { return true }
