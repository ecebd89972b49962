package model

import (
	"bytes"
	"fmt"
)

func geminiStream(r reply) { r.send(candidate(r.Turn)) }

// geminiWhole answers the CLI's side questions, such as which model should take the prompt.
func geminiWhole(r reply) {
	r.w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(r.w, encode(sideAnswer()))
}

func sideAnswer() object {
	return candidate(Turn{Say: encode(object{
		"reasoning": "Simple.", "model_choice": "flash", "next_speaker": "user", "complexity_reasoning": "Simple.", "complexity_score": 1,
	})})
}

// codeAssist is the service that Gemini's CLI talks to when its user has logged in with Google.
func codeAssist(r reply, method string, request []byte) {
	if method == "streamGenerateContent" {
		r.send(object{"response": candidate(r.Turn)})
		return
	}
	r.w.Header().Set("Content-Type", "application/json")
	if method == "loadCodeAssist" && !bytes.Contains(request, []byte(`"cloudaicompanionProject"`)) {
		fmt.Fprint(r.w, encode(object{"ineligibleTiers": []object{{
			"tierId": "free-tier", "reasonCode": "UNSUPPORTED_CLIENT", "reasonMessage": "This client is no longer supported for Gemini Code Assist for individuals.",
		}}}))
		return
	}
	fmt.Fprint(r.w, encode(object{"currentTier": object{"id": "standard-tier"}, "cloudaicompanionProject": "test-project", "response": sideAnswer()}))
}

func candidate(turn Turn) object {
	var parts []object
	if turn.Say != "" {
		parts = append(parts, object{"text": turn.Say})
	}
	if turn.Tool != "" {
		parts = append(parts, object{"functionCall": object{"name": turn.Tool, "args": turn.Input}})
	}
	return object{
		"candidates": []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": parts}}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens, "cachedContentTokenCount": CachedTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens,
		},
	}
}
