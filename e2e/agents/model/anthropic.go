package model

func anthropic(r reply) {
	r.send(object{"type": "message_start", "message": object{
		"id": "msg_" + r.id, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []any{},
		"usage": object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": 0, "output_tokens": 1},
	}})
	index, stop := 0, "end_turn"
	block := func(start, delta object) {
		r.send(object{"type": "content_block_start", "index": index, "content_block": start})
		r.send(object{"type": "content_block_delta", "index": index, "delta": delta})
		r.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	if r.Say != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": r.Say})
	}
	if r.Tool != "" {
		block(object{"type": "tool_use", "id": "toolu_" + r.id, "name": r.Tool, "input": object{}}, object{"type": "input_json_delta", "partial_json": encode(r.Input)})
		stop = "tool_use"
	}
	r.send(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	r.send(object{"type": "message_stop"})
}
