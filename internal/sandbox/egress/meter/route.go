package meter

import (
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// MakersHosts serve models, and little else.
var MakersHosts = []string{
	"api.anthropic.com", "api.openai.com", "*.api.openai.com", "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
	"openrouter.ai", "opencode.ai",
}

// purpose is what a request to a model's API does.
type purpose int

const (
	unknown   purpose = iota // It may spend in a way that no reply shows, as a batch does.
	free                     // It spends nothing.
	generates                // Its reply says what it used.
	converses                // It opens a WebSocket for the Responses API.
)

var (
	generatingPath = lazyregexp.New(`(/messages|/responses|/responses/compact|/completions|/embeddings|:generateContent|:streamGenerateContent)/?$`)
	freePath       = lazyregexp.New(`(/count_tokens|/input_tokens|:countTokens|/moderations|/v1internal:(load|onboard|retrieve|list|record|fetch|get|set)[A-Za-z]+)$`)
	// geminiPath names the model, where the other APIs have it in the body.
	geminiPath = lazyregexp.New(`/(?:models|tunedModels)/([^/:]+):\w+/?$`)
)

func purposeOf(r *http.Request, isDownload bool) purpose {
	switch path := r.URL.Path; {
	case isDownload:
		return free
	case r.Header.Get("Upgrade") != "" && strings.HasSuffix(path, "/responses"):
		return converses
	case r.Header.Get("Upgrade") != "":
		return unknown
	case generatingPath().MatchString(path):
		return generates
	case freePath().MatchString(path) && !strings.ContainsAny(path, ";?#"):
		return free
	}
	return unknown
}
