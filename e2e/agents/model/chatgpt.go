package model

import (
	"fmt"
	"net/http"
)

// chatGPTAccount tells Codex which host serves its account. With a ChatGPT login, it asks that before it calls a model.
func chatGPTAccount(r reply, request *http.Request) {
	r.w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(r.w, encode(object{"accounts": []object{{
		"id": request.Header.Get("ChatGPT-Account-ID"), "workspace_backend_origin": "NO_CONSTRAINT", "account_routing_override": "us",
	}}}))
}
