package model

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/coder/websocket"
)

// serveSocket answers each message on a WebSocket as it would a request to the Responses API.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(-1)
	var shell [][]byte // Only a conversation's first message offers the tools.
	for {
		_, message, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		if offered := shellTool.FindSubmatch(message); offered != nil {
			shell = offered
		}
		events := socketWriter{httptest.NewRecorder(), r.Context(), conn}
		if bytes.Contains(message, []byte(`"generate":false`)) { // It only warms the connection up.
			reply{w: events}.send(object{"type": "response.completed", "response": object{"id": "resp_warm", "usage": object{"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}}})
			continue
		}
		turn, n := s.next(Request{r.Host, r.URL.Path, r.URL.RawQuery, r.Header, string(message), shell != nil})
		if turn.Status != 0 { // A socket has no status line, so the event carries it.
			kind, _ := refusalOf(turn)
			reply{w: events}.send(object{"type": "error", "status": turn.Status, "error": object{"type": kind, "code": kind, "message": turn.Say}})
			continue
		}
		play(turn, n, shell, responses, events, r)
	}
}

// socketWriter sends each server-sent event as a message.
type socketWriter struct {
	http.ResponseWriter
	ctx  context.Context
	conn *websocket.Conn
}

func (w socketWriter) Write(p []byte) (int, error) {
	if data, isData := bytes.CutPrefix(p, []byte("data: ")); isData {
		return len(p), w.conn.Write(w.ctx, websocket.MessageText, bytes.TrimSpace(data))
	}
	return len(p), nil
}
