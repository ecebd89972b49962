package meter

import (
	"cmp"
	"strings"
)

// bytesPerToken is about what the makers give for English and for code.
const bytesPerToken = 4

// call is one question to a model, and its answer.
type call struct {
	question
	meter *Meter
	price *Price // Nil if the model has none.
	tier  string

	used    tokens
	charged amount
	written int64 // Bytes of the answer's text so far.
	exact   bool  // The reply has told all that it used.
	running bool  // It has told a running sum, which is all that it used if the reply is whole.
	denied  bool  // It holds an error, or says that it used nothing, as one that only warms a connection up does.
	ended   bool
}

func (m *Meter) newCall(q question) *call {
	return &call{question: q, meter: m, price: m.prices.Find(q.model)}
}

func (c *call) amountOf(t tokens) amount {
	a := amount{input: t.input, cached: t.cacheRead, output: t.output}
	if c.price != nil {
		a.cost = c.price.of(t, c.tier)
	}
	return a
}

// read takes one event of the reply, or the whole of one that is not streamed.
func (c *call) read(e *object) {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	if c.ended {
		return
	}
	kind := e.text("type")
	// The Responses API repeats the text of its deltas in other events.
	if !strings.HasPrefix(kind, "response.") || strings.HasSuffix(kind, ".delta") {
		c.written += e.answerBytes
	}
	if model := cmp.Or(e.text("model"), e.text("modelVersion")); c.price == nil && model != "" && model != c.model {
		c.model, c.price = model, c.meter.prices.Find(model)
	}
	told, speed := usageOf(e)
	c.tier = cmp.Or(speed, e.text("service_tier"), c.tier)
	if told == (tokens{}) {
		c.denied = c.denied || kind == "error" || kind == "response.failed" || e.has("error") || kind == "response.completed" && e.has("usage")
		return
	}
	c.exact = c.exact || e.has("usage") && kind != "message_start" // There Anthropic tells only the input.
	c.running = c.running || e.has("usageMetadata")
	c.used = c.used.atLeast(told)
	c.charge()
}

// end settles a call that the model has been sent.
func (c *call) end(isWhole bool) {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	c.settle(isWhole)
}

// drop ends a call that cost nothing.
func (c *call) drop() {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	c.release()
}

// settle guesses what the reply did not tell. It and the methods below are called with the Meter's lock held.
func (c *call) settle(isWhole bool) {
	isTold := c.exact || isWhole && c.running || c.denied && c.written == 0
	if !isTold && !c.ended {
		c.used = c.used.atLeast(tokens{input: cmp.Or(c.used.input, c.input), output: c.written / bytesPerToken})
		c.charge()
		c.meter.reading.Guessed++
	}
	c.release()
}

// charge brings what the call has been charged up to what it has used.
func (c *call) charge() {
	m, now := c.meter, c.amountOf(c.used)
	m.spent, c.charged = m.spent.plus(now.minus(c.charged)), now
	if c.price == nil {
		m.partial, m.reading.Unpriced = true, c.model
	}
}

// release gives up what the call reserved.
func (c *call) release() {
	m := c.meter
	c.ended = true
	delete(m.open, c)
	close(m.released)
	m.released = make(chan struct{})
}
