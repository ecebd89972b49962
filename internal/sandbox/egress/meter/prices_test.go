package meter

import (
	"math"
	"strings"
	"testing"
)

func TestFindsAPriceHoweverTheModelIsWritten(t *testing.T) {
	own, err := ParsePrices(PricesFile, []byte("models: {gpt-5: {input: 7, output: 7}, team/local: {input: 0, output: 0}}"))
	if err != nil {
		t.Fatal(err)
	}
	const none = -1
	for model, want := range map[string]float64{
		"claude-sonnet-4-5-20250929": 3, "openrouter/anthropic/claude-sonnet-4.5": 3, "Claude-Opus-5-5[1m]": 4, "gpt-4o-2024-05-13": 5, "gpt-4o-2024-11-20": 2.5,
		"openai/gpt-5-2025-08-07": 7, "team/local": 0, "local": none, "gpt-5-huge": none, "": none, "x/": none,
	} {
		got := float64(none)
		if p := own.Find(model); p != nil {
			got = *p.Input
		}
		if got != want {
			t.Errorf("%q costs %v, want %v", model, got, want)
		}
	}
	if all := own.All(); *all["gpt-5"].Input != 7 || len(all) != len(builtIn().Models)+1 {
		t.Errorf("the whole table has %d models", len(all))
	}
	if own.Replace = true; own.Find("claude-sonnet-4-5") != nil || len(own.All()) != 2 {
		t.Error("a built-in price outlives replace")
	}
}

func TestALongInputMakesTheWholeCallDearer(t *testing.T) {
	price := Table{}.Find("gemini-2.5-pro")
	for input, want := range map[int64]float64{200_000: 0.125 + 0.0125 + 0.01, 300_000: 0.5 + 0.025 + 0.015} {
		if got := price.of(tokens{input: input, cacheRead: 100_000, output: 1000}, "default"); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d tokens cost %v, want %v", input, got, want)
		}
	}
}

func TestRefusesBadPrices(t *testing.T) {
	for models, want := range map[string]string{
		"a: {input: 1}":                                          "needs input and output",
		"a: {input: -1, output: 1}":                              "out of range",
		"a: {input: 1, output: 1, long: {above: 9}}":             "models.a.long",
		"a.1: {input: 1, output: 1}, a-1: {input: 2, output: 2}": "the same model",
	} {
		if _, err := ParsePrices(PricesFile, []byte("models: {"+models+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", models, err)
		}
	}
}

// FuzzPrices checks that a table which is accepted gives only costs that JSON can hold.
func FuzzPrices(f *testing.F) {
	f.Add("models: {a: {input: 0, output: 2, long: {above: 1, input: 3, output: 4}, tiers: {fast: 2}}}")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := ParsePrices(PricesFile, []byte(text))
		if err != nil {
			return
		}
		for model, p := range table.Models {
			if cost := p.of(tokens{maxCount, 5, 5, 9, maxCount}, "priority"); cost < 0 || math.IsNaN(cost) || math.IsInf(cost, 0) {
				t.Errorf("%q costs %v", model, cost)
			}
		}
	})
}
