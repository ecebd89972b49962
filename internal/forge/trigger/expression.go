package trigger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/drydock/drydock/internal/forge/driver"
)

// Limits on one expression. Its author is an admin, but its input is anyone's.
const (
	maxExpression = 8 << 10
	maxCost       = 1_000_000
	maxTime       = 2 * time.Second
)

// Event is what expressions see as event.
type Event struct {
	driver.Event
	CloneURL string `json:"cloneUrl"`
	Ours     bool   `json:"ours" doc:"It is about a branch or pull request of Drydock's."`
	Command  string `json:"command" doc:"What follows /drydock at the start of a comment."`
	Log      string `json:"log" doc:"For failed CI: the end of the failed jobs' logs, below a line that says so."`
	Time     string `json:"time" doc:"When it came, or was scheduled for, as RFC 3339."`
}

// fields yields the name in CEL and the value of each field.
func (e Event) fields() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		v := reflect.ValueOf(e)
		for _, f := range reflect.VisibleFields(v.Type()) {
			if name := f.Tag.Get("json"); name != "" && name != "-" && !yield("event."+name, v.FieldByIndex(f.Index).Interface()) {
				return
			}
		}
	}
}

// environment declares each of the event's fields by itself, so a misspelt one is refused when a trigger is saved.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.Variable("payload", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxExpression),
	}
	kinds := map[reflect.Kind]*cel.Type{reflect.String: cel.StringType, reflect.Int: cel.IntType, reflect.Bool: cel.BoolType, reflect.Slice: cel.ListType(cel.StringType)}
	for name, value := range (Event{}).fields() {
		options = append(options, cel.Variable(name, kinds[reflect.TypeOf(value).Kind()]))
	}
	return cel.NewEnv(options...)
})

func compile(expression string, isCondition bool) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("at column %d of its CEL: %s", first.Location.Column()+1, first.Message)
	}
	if out := ast.OutputType(); isCondition && !out.IsExactType(cel.BoolType) && !out.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives a %s; write a condition, like event.sender == \"ada\"", out)
	}
	return env.Program(ast, cel.CostLimit(maxCost), cel.CostTracking(copies{}), cel.InterruptCheckFrequency(100))
}

// copies charges for the text that a call makes. CEL does so only where it knew the types beforehand,
// and it knows none in a payload.
type copies struct{}

func (copies) CallCost(function, _ string, _ []ref.Val, result ref.Val) *uint64 {
	if function != operators.Add && function != overloads.TypeConvertBytes && function != overloads.TypeConvertString {
		return nil
	}
	const bytesPerCost = 20
	switch text := result.(type) {
	case types.String:
		return new(1 + uint64(len(text))/bytesPerCost)
	case types.Bytes:
		return new(1 + uint64(len(text))/bytesPerCost)
	}
	return nil
}

// scope is what expressions are evaluated in.
type scope map[string]any

func newScope(e Event, payload any) scope {
	s := scope{"payload": payload}
	for name, value := range e.fields() {
		s[name] = value
	}
	return s
}

func (s scope) evaluate(ctx context.Context, expression string) (ref.Val, error) {
	program, err := compile(expression, false)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	value, _, err := program.ContextEval(ctx, map[string]any(s))
	return value, err
}

func (s scope) holds(ctx context.Context, condition string) (bool, error) {
	value, err := s.evaluate(ctx, condition)
	return err == nil && value == types.True, err
}

func (s scope) text(ctx context.Context, expression string) (string, error) {
	value, err := s.evaluate(ctx, expression)
	if err != nil {
		return "", err
	}
	switch v := value.(type) {
	case types.Null:
		return "", nil
	case types.Double: // As JSON has it: an id must not become 1e+06.
		if whole := int64(v); float64(whole) == float64(v) {
			return fmt.Sprint(whole), nil
		}
	}
	if text, ok := value.ConvertToType(types.StringType).(types.String); ok {
		return string(text), nil
	}
	return "", errors.New("it gives a list or an object; name one of its values")
}
