package versions

import (
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// version is one to three numbers. Of two that start alike, the shorter comes first.
type version []int

var (
	numbers = lazyregexp.New(`\d{1,6}(\.\d{1,6}){0,2}`)
	// comparison is one condition, in the notation of npm, pip, RubyGems or Composer.
	comparison = lazyregexp.New(`(~=|~>|[<>=!]=?=?|[~^])?\s*v?(\d{1,6}(?:\.\d{1,6}){0,2})[\w.*+-]*`)
	hyphens    = lazyregexp.New(`(\S+) +- +(\S+)`)
)

// firstIn returns the first version in a text, or nil.
func firstIn(text string) (v version) {
	for part := range strings.FieldsFuncSeq(numbers().FindString(text), func(r rune) bool { return r == '.' }) {
		n, _ := strconv.Atoi(part) // The pattern bounds it.
		v = append(v, n)
	}
	return v
}

func (v version) String() string {
	parts := make([]string, len(v))
	for i, n := range v {
		parts[i] = strconv.Itoa(n)
	}
	return strings.Join(parts, ".")
}

func (v version) cut(length int) version { return v[:min(len(v), length)] }

func (v version) startsWith(prefix version) bool { return slices.Equal(v.cut(len(prefix)), prefix) }

// next returns the first version that does not start with v.
func (v version) next() version {
	next := slices.Clone(v)
	next[len(next)-1]++
	return next
}

// span is the versions from one up to, but without, another. A nil end is open.
type span struct{ from, before version }

// spans reads a range. What it cannot read allows every version, as does an exclusion of single ones.
func spans(text string) (all []span) {
	text = hyphens().ReplaceAllString(text, ">=$1 <=$2")
	for alternative := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '|' }) {
		var s span
		for _, m := range comparison().FindAllStringSubmatch(alternative, -1) {
			s.narrow(spanOf(m[1], firstIn(m[2])))
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		return []span{{}}
	}
	return all
}

func spanOf(operator string, v version) span {
	switch operator {
	case "!=", "!":
		return span{}
	case ">=", ">": // To pip, 3.8.1 is above 3.8.
		return span{from: v}
	case "<":
		return span{before: v}
	case "<=":
		return span{before: v.next()}
	case "^":
		return span{v, v.cut(1).next()}
	case "~":
		return span{v, v.cut(2).next()}
	case "~=", "~>":
		return span{v, v.cut(max(len(v)-1, 1)).next()}
	}
	return span{v, v.next()}
}

func (s *span) narrow(other span) {
	if slices.Compare(other.from, s.from) > 0 {
		s.from = other.from
	}
	if other.before != nil && (s.before == nil || slices.Compare(other.before, s.before) < 0) {
		s.before = other.before
	}
}

func allows(all []span, v version) bool {
	v = append(slices.Clone(v), 0, 0).cut(3)
	return slices.ContainsFunc(all, func(s span) bool {
		return slices.Compare(v, s.from) >= 0 && (s.before == nil || slices.Compare(v, s.before) < 0)
	})
}

// oldest returns the first version that a range allows, or nil if it has no lower end.
func oldest(all []span) version {
	return slices.MinFunc(all, func(a, b span) int { return slices.Compare(a.from, b.from) }).from
}
