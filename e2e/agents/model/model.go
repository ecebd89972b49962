// Package model is a scripted stand-in for a model's API, for real agent CLIs to talk to.
//
// It speaks Anthropic Messages, OpenAI Responses (also on a WebSocket) and Chat Completions, and Gemini, and tells them
// apart by path. A request that offers a shell tool is the agent's own conversation, and gets the
// script's next turn. Any other, for a title or a summary, gets a word and leaves the script alone.
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// What every reply says that it used. The input includes the cached tokens.
const (
	InputTokens  = 1000
	CachedTokens = 400
	OutputTokens = 50
)

// Turn is one reply of the model.
type Turn struct {
	Say string
	Run string // A command for the agent's shell tool.
	// Tool and Input call any other tool, by the name that the agent gives it.
	Tool  string
	Input map[string]any
	// Code is the JavaScript for Codex's tool exec, if Input is not for its shell.
	Code string
	// Status refuses this request and all later ones, with Say as the message.
	Status int
	// Hang never answers, so that only Drydock can end the agent.
	Hang bool
}

// Request is what an agent sent.
type Request struct {
	Host, Path, Query string
	Header            http.Header
	Body              string
	Scripted          bool // It got a turn of the script.
}

// Server is an http.Handler that plays a script.
type Server struct {
	mu       sync.Mutex
	script   []Turn
	requests []Request
}

// Play adds turns to the script. Past its end, the model says that it is done.
func (s *Server) Play(turns ...Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, turns...)
}

// Requests returns every request so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Conversation returns the requests that got a turn of the script.
func (s *Server) Conversation() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return !r.Scripted })
}

type object = map[string]any

// reply is a turn with its shell command put as a call of the agent's own tool.
type reply struct {
	Turn
	id string
	w  http.ResponseWriter
}

var shellTool = regexp.MustCompile(`"name":\s*"(Bash|bash|exec|exec_command|run_shell_command)"`)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" {
		s.serveSocket(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	shell := shellTool.FindSubmatch(body)
	var answer func(reply)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/wham/accounts/check"):
		answer = func(to reply) { chatGPTAccount(to, r) }
	case r.Method != http.MethodPost:
	case strings.HasSuffix(path, "/messages"):
		answer = anthropic
	case strings.HasSuffix(path, "/responses"):
		answer = responses
	case strings.HasSuffix(path, "/chat/completions"):
		answer = chat
	case strings.HasPrefix(path, "/v1internal:"):
		answer = func(r reply) { codeAssist(r, strings.TrimPrefix(path, "/v1internal:"), body) }
		if !strings.HasSuffix(path, ":streamGenerateContent") {
			shell = nil
		}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		answer = geminiStream
	case strings.HasSuffix(path, ":generateContent"):
		answer, shell = geminiWhole, nil
	}
	turn, n := s.next(Request{r.Host, r.URL.Path, r.URL.RawQuery, r.Header, string(body), answer != nil && shell != nil})
	play(turn, n, shell, answer, w, r)
}

// play answers the nth request with a turn. Shell is the match of shellTool in that request.
func play(turn Turn, n int, shell [][]byte, answer func(reply), w http.ResponseWriter, r *http.Request) {
	switch {
	case turn.Status != 0:
		refuse(w, turn)
	case answer == nil:
		http.NotFound(w, r)
	case turn.Hang:
		<-r.Context().Done()
	default:
		if turn.Run != "" {
			turn.Tool, turn.Input = string(shell[1]), object{"command": turn.Run, "description": "Run a command"}
			if strings.HasPrefix(turn.Tool, "exec") {
				turn.Input = object{"cmd": turn.Run, "yield_time_ms": 30000}
			}
		}
		answer(reply{turn, fmt.Sprintf("%04d", n), w})
	}
}

func (s *Server) next(r Request) (Turn, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	turn := Turn{Say: "Done."}
	switch {
	case len(s.script) == 0:
	case s.script[0].Status != 0:
		turn = s.script[0]
	case r.Scripted:
		turn, s.script = s.script[0], s.script[1:]
	}
	return turn, len(s.requests)
}

// refusalOf names a turn's refusal as OpenAI and Anthropic do, and as Google does.
func refusalOf(turn Turn) (kind, status string) {
	if turn.Status == http.StatusTooManyRequests {
		return "insufficient_quota", "RESOURCE_EXHAUSTED"
	}
	return "authentication_error", "UNAUTHENTICATED"
}

// refuse answers with one error body that all three makers' clients can read.
func refuse(w http.ResponseWriter, turn Turn) {
	kind, status := refusalOf(turn)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(turn.Status)
	fmt.Fprint(w, encode(object{"type": "error", "error": object{
		"type": kind, "message": turn.Say, "code": turn.Status, "status": status,
		// A daily quota is the one that Gemini's client does not wait out.
		"details": []object{{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []object{{"quotaId": "RequestsPerDay"}}}},
	}}))
}

// send writes one server-sent event, named by its type if it has one.
func (r reply) send(event object) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := event["type"]; ok {
		fmt.Fprintf(r.w, "event: %s\n", name)
	}
	fmt.Fprintf(r.w, "data: %s\n\n", encode(event))
	_ = http.NewResponseController(r.w).Flush()
}

func encode(v any) string {
	data, _ := json.Marshal(v) // It is plain data.
	return string(data)
}
