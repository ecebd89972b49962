package proof

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// faultsPerLine keeps the variants of a change near the number of its lines.
const faultsPerLine = 2

// swaps are tried in this order: comparisons first, since a test that is worth having notices those. The spaces
// tell a comparison from a type's parameters, and arithmetic from pointers and signs.
var swaps = [][2]string{
	{"===", "!=="}, {"!==", "==="}, {"==", "!="}, {"!=", "=="},
	{" <= ", " > "}, {" >= ", " < "}, {" < ", " >= "}, {" > ", " <= "},
	{" is not ", " is "}, {" is None", " is not None"}, {" not in ", " in "},
	{" eq ", " ne "}, {" ne ", " eq "}, {" -eq ", " -ne "}, {" -ne ", " -eq "}, {" -lt ", " -ge "}, {" -gt ", " -le "},
	{"if !", "if "}, {"if (!", "if ("}, {"if not ", "if "}, {"unless ", "if "},
	{" && ", " || "}, {" || ", " && "}, {" and ", " or "}, {" or ", " and "},
	{" + ", " - "}, {" - ", " + "}, {" * ", " + "}, {" / ", " * "}, {" % ", " * "}, {" += ", " -= "}, {" -= ", " += "},
}

var (
	truth   = lazyregexp.New(`\b(?:true|false|True|False)\b`)
	lies    = map[string]string{"true": "false", "false": "true", "True": "False", "False": "True"}
	integer = lazyregexp.New(`(?:^|[^\w.$\\>&])(\d{1,9})(?:$|[^\w.>])`)
	// incidental matches the lines whose strings name a module, or are only for people to read.
	incidental = lazyregexp.New(`(?i)import|require|include|\buse\b|\bfrom\b|log|warn|error|exception|raise|throw|panic|assert|\bdie\b|croak|^\s*[@#]`)
	// declaration matches the lines that only bring in names.
	declaration = lazyregexp.New(`^\s*(?:import|from \S+ import|use|using|package|#\s*include)\b`)
)

// fault is a small mistake in one line.
type fault struct {
	text []byte // The whole line, with it.
	says string
}

func (l line) faults() (faults []fault) {
	code := l.code()
	if declaration().Match(code) {
		return nil
	}
	replace := func(at, length int, with string) {
		was := bytes.TrimSpace(l.text[at : at+length])
		faults = append(faults, fault{
			text: slices.Concat(l.text[:at], []byte(with), l.text[at+length:]),
			says: fmt.Sprintf("`%s` for `%.40s`", bytes.TrimSpace([]byte(with[:min(len(with), 40)])), was),
		})
	}
	for _, swap := range swaps {
		if at := bytes.Index(code, []byte(swap[0])); at >= 0 && bytes.HasPrefix(l.text[at:], []byte(swap[0])) {
			replace(at, len(swap[0]), swap[1])
			copy(code[at:], bytes.Repeat([]byte(" "), len(swap[0]))) // So that == does not match within ===.
		}
	}
	if at := truth().FindIndex(code); at != nil {
		replace(at[0], at[1]-at[0], lies[string(code[at[0]:at[1]])])
	}
	if at := integer().FindSubmatchIndex(l.code()); at != nil {
		n, _ := strconv.Atoi(string(l.text[at[2]:at[3]])) // It is at most nine digits.
		replace(at[2], at[3]-at[2], strconv.Itoa(n+1))
	}
	if start, length := l.firstString(); len(faults) == 0 && length > 0 && !incidental().Match(l.text) && len(bytes.TrimSpace(code)) > 1 {
		text := string(l.text[start : start+length])
		replace(start, length, text[:1]+"x"+text[1:])
	}
	return faults[:min(len(faults), faultsPerLine)]
}

// firstString finds one that begins and ends in the line.
func (l line) firstString() (start, length int) {
	start = bytes.IndexByte(l.classes, inString)
	if start < 0 || l.text[start] != '"' && l.text[start] != '\'' {
		return 0, 0
	}
	return start, stringLength(l.text[start:], false)
}
