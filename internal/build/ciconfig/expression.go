package ciconfig

import (
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// maxExpression bounds the text, and so how deep it nests.
const maxExpression = 1000

var token = lazyregexp.New(`'(?:[^']|'')*'|[\w.-]+|&&|\|\||[=!]=|\S`)

// value is the result of one of GitHub's expressions. The zero value is one that only CI knows.
type value struct {
	text  string
	known bool
}

func known(text string) value { return value{text, true} }
func truth(b bool) value      { return known(strconv.FormatBool(b)) }

func (v value) isFalse() bool { return v.known && (v.text == "" || v.text == "false" || v.text == "0") }

// evaluate works out what stands between ${{ and }}. A key of the matrix that names lacks is empty, as it is in CI,
// if names has "matrix".
func evaluate(text string, names map[string]string) value {
	if len(text) > maxExpression {
		return value{}
	}
	e := evaluator{tokens: token().FindAllString(text, -1), names: names}
	result := e.either()
	if e.malformed || len(e.tokens) > 0 {
		return value{}
	}
	return result
}

type evaluator struct {
	tokens    []string
	names     map[string]string
	malformed bool
}

func (e *evaluator) takes(want string) bool {
	if len(e.tokens) == 0 || e.tokens[0] != want {
		return false
	}
	e.tokens = e.tokens[1:]
	return true
}

func (e *evaluator) either() value {
	result := e.both()
	for e.takes("||") {
		other := e.both()
		if result.isFalse() {
			result = other
		}
	}
	return result
}

func (e *evaluator) both() value {
	result := e.comparison()
	for e.takes("&&") {
		other := e.comparison()
		if !result.isFalse() && (result.known || other.isFalse()) {
			result = other
		}
	}
	return result
}

func (e *evaluator) comparison() value {
	left := e.operand()
	wantsEqual := e.takes("==")
	if !wantsEqual && !e.takes("!=") {
		return left
	}
	right := e.operand()
	if !left.known || !right.known {
		return value{}
	}
	return truth((strings.EqualFold(left.text, right.text) || left.isFalse() && right.isFalse()) == wantsEqual)
}

func (e *evaluator) operand() value {
	if len(e.tokens) == 0 {
		e.malformed = true
		return value{}
	}
	word := e.tokens[0]
	e.tokens = e.tokens[1:]
	switch {
	case word == "!":
		return e.negation()
	case word == "(":
		inner := e.either()
		e.malformed = e.malformed || !e.takes(")")
		return inner
	case len(word) > 1 && word[0] == '\'':
		return known(strings.ReplaceAll(word[1:len(word)-1], "''", "'"))
	case word == "true" || word == "false" || word[0] >= '0' && word[0] <= '9':
		return known(word)
	case e.takes("("):
		return e.call(word)
	}
	text, isKnown := e.names[word]
	_, hasMatrix := e.names["matrix"]
	isKey := strings.HasPrefix(word, "matrix.") && strings.Count(word, ".") == 1
	return value{text, isKnown || hasMatrix && isKey}
}

func (e *evaluator) negation() value {
	v := e.operand()
	if !v.known {
		return v
	}
	return truth(v.isFalse())
}

var textTests = map[string]func(text, part string) bool{"startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "contains": strings.Contains}

func (e *evaluator) call(function string) value {
	var args []string
	allKnown := true
	for !e.malformed && !e.takes(")") {
		arg := e.either()
		args, allKnown = append(args, arg.text), allKnown && arg.known
		e.takes(",")
	}
	switch {
	case function == "success" || function == "always":
		return truth(true)
	case function == "failure" || function == "cancelled":
		return truth(false)
	case !allKnown || len(args) == 0:
	case function == "format":
		return format(args[0], args[1:])
	case textTests[function] != nil && len(args) == 2:
		return truth(textTests[function](strings.ToLower(args[0]), strings.ToLower(args[1])))
	}
	return value{}
}

func format(layout string, args []string) value {
	for i, arg := range args {
		mark := "{" + strconv.Itoa(i) + "}"
		if len(layout)+strings.Count(layout, mark)*len(arg) > maxExpression {
			return value{}
		}
		layout = strings.ReplaceAll(layout, mark, arg)
	}
	return known(layout)
}
