package meter

import "encoding/json"

// maxCount keeps sums of a server's figures far from overflowing.
const maxCount = 1 << 40

// tokens is what one call used. The input includes what was read from the cache and written to it, and
// cacheWrite includes cacheWriteHour.
type tokens struct{ input, cacheRead, cacheWrite, cacheWriteHour, output int64 }

// atLeast takes the larger of each figure, since a stream repeats them as they grow.
func (t tokens) atLeast(u tokens) tokens {
	return tokens{
		max(t.input, u.input), max(t.cacheRead, u.cacheRead), max(t.cacheWrite, u.cacheWrite), max(t.cacheWriteHour, u.cacheWriteHour), max(t.output, u.output),
	}
}

func (t tokens) plus(u tokens) tokens {
	return tokens{t.input + u.input, t.cacheRead + u.cacheRead, t.cacheWrite + u.cacheWrite, t.cacheWriteHour + u.cacheWriteHour, t.output + u.output}
}

// count is a number of tokens that is never negative or huge, whatever was sent.
type count int64

func (c *count) UnmarshalJSON(data []byte) error {
	var n float64
	_ = json.Unmarshal(data, &n) // What is no number counts as none, and the other figures still do.
	*c = count(min(max(n, 0), maxCount))
	return nil
}

// usage has the fields of Anthropic's Messages, and of OpenAI's Responses and Chat Completions. Gateways mix them.
type usage struct {
	Input  count `json:"input_tokens"`
	Output count `json:"output_tokens"`
	Total  count `json:"total_tokens"`

	// Anthropic's input_tokens leaves these out.
	CacheRead     count `json:"cache_read_input_tokens"`
	CacheWrite    count `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Hour count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Iterations []usage // With a compaction, which the other figures leave out.
	Speed      string

	// OpenAI's input_tokens and prompt_tokens include these.
	InputDetails  cacheDetails `json:"input_tokens_details"`
	PromptDetails cacheDetails `json:"prompt_tokens_details"`
	Prompt        count        `json:"prompt_tokens"`
	Completion    count        `json:"completion_tokens"`
}

type cacheDetails struct {
	Read  count `json:"cached_tokens"`
	Write count `json:"cache_write_tokens"`
}

func (u usage) tokens() tokens {
	t := tokens{
		input:          int64(u.Input + u.CacheRead + u.CacheWrite),
		cacheRead:      int64(max(u.CacheRead, u.InputDetails.Read, u.PromptDetails.Read)),
		cacheWrite:     int64(max(u.CacheWrite, u.InputDetails.Write, u.PromptDetails.Write)),
		cacheWriteHour: int64(u.CacheCreation.Hour),
	}
	if u.Prompt > 0 {
		t.input = int64(u.Prompt)
	}
	t.output = max(int64(u.Output), int64(u.Completion), int64(u.Total)-t.input) // Some servers have the reasoning in the total alone.
	var all tokens
	for _, iteration := range u.Iterations {
		all = all.plus(iteration.tokens())
	}
	return t.atLeast(all)
}

// geminiUsage is usageMetadata. Its prompt includes the cached tokens, and its thoughts are billed as output.
type geminiUsage struct {
	PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount count
	CandidatesTokenCount, ThoughtsTokenCount, TotalTokenCount          count
}

func (u geminiUsage) tokens() tokens {
	input := u.PromptTokenCount + u.ToolUsePromptTokenCount
	output := max(u.CandidatesTokenCount+u.ThoughtsTokenCount, u.TotalTokenCount-input)
	return tokens{input: int64(input), cacheRead: int64(u.CachedContentTokenCount), output: int64(output)}
}

// usageOf returns what an event says was used, and the speed that Anthropic billed it at.
func usageOf(e *object) (_ tokens, speed string) {
	if e.has("usageMetadata") {
		var u geminiUsage
		e.decode("usageMetadata", &u)
		return u.tokens(), ""
	}
	var u usage
	e.decode("usage", &u)
	return u.tokens(), u.Speed
}
