package model

import (
	"cmp"
	"fmt"
)

func responses(r reply) {
	response := object{"id": "resp_" + r.id, "object": "response", "created_at": 1, "model": "gpt-5"}
	r.send(object{"type": "response.created", "response": response})
	index := 0
	item := func(item, delta object) {
		delta["item_id"], delta["output_index"] = item["id"], index
		r.send(object{"type": "response.output_item.added", "output_index": index, "item": item})
		r.send(delta)
		r.send(object{"type": "response.output_item.done", "output_index": index, "item": item})
		index++
	}
	if r.Say != "" {
		item(object{"type": "message", "id": "msg_" + r.id, "role": "assistant", "content": []object{{"type": "output_text", "text": r.Say, "annotations": []any{}}}},
			object{"type": "response.output_text.delta", "content_index": 0, "delta": r.Say})
	}
	if r.Tool == "exec" { // Codex gives its newer models one tool, which runs JavaScript that calls the others.
		code := cmp.Or(r.Code, "text(await tools.exec_command("+encode(r.Input)+"))")
		item(object{"type": "custom_tool_call", "id": "ctc_" + r.id, "call_id": "call_" + r.id, "name": r.Tool, "input": code, "status": "completed"},
			object{"type": "response.custom_tool_call_input.delta", "delta": code})
	} else if r.Tool != "" {
		item(object{"type": "function_call", "id": "fc_" + r.id, "call_id": "call_" + r.id, "name": r.Tool, "arguments": encode(r.Input), "status": "completed"},
			object{"type": "response.function_call_arguments.delta", "delta": encode(r.Input)})
	}
	response["usage"] = object{
		"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": InputTokens + OutputTokens,
	}
	r.send(object{"type": "response.completed", "response": response})
}

func chat(r reply) {
	delta, finish := object{"role": "assistant", "content": r.Say}, "stop"
	if r.Tool != "" {
		delta["tool_calls"] = []object{{"index": 0, "id": "call_" + r.id, "type": "function", "function": object{"name": r.Tool, "arguments": encode(r.Input)}}}
		finish = "tool_calls"
	}
	r.send(object{"id": "chat_" + r.id, "choices": []object{{"index": 0, "delta": delta}}})
	r.send(object{"id": "chat_" + r.id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}, "usage": object{
		"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens},
		"completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
	}})
	fmt.Fprint(r.w, "data: [DONE]\n\n")
}
