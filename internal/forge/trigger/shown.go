package trigger

import "github.com/drydock/drydock/internal/forge/visible"

// keepVisible leaves in the event's texts only what a reader on the forge sees.
func (e *Event) keepVisible() {
	e.Title, e.Body, e.Comment = visible.Text(e.Title), visible.Markdown(e.Body), visible.Markdown(e.Comment)
}

// visiblePayload does the same for a copy of a forge's payload, where any text may be Markdown.
func visiblePayload(v any) any {
	switch v := v.(type) {
	case string:
		return visible.Markdown(v)
	case []any:
		shown := make([]any, len(v))
		for i, item := range v {
			shown[i] = visiblePayload(item)
		}
		return shown
	case map[string]any:
		shown := make(map[string]any, len(v))
		for name, field := range v {
			shown[name] = visiblePayload(field)
		}
		return shown
	}
	return v
}
