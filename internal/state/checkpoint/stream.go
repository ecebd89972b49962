package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"sync"

	"github.com/drydock/drydock/internal/state/blob"
)

// A checkpoint for a backup is never stored. It goes from the workspace's host to the backup as MIME
// parts: each blob under its key, and last the outcome.
const (
	keyHeader   = "Key"
	outcomePart = "outcome"
)

type outcome struct {
	Checkpoint Checkpoint `json:"checkpoint"`
	Error      string     `json:"error,omitempty"`
}

// Sender is a blob.Store for saving to, which passes each blob on, once.
type Sender struct {
	blob.Store // For what a save does not call.

	mu    sync.Mutex
	parts *multipart.Writer
	sent  map[string]bool
}

// NewSender sends to w. The receiver has the digests in has already.
func NewSender(w io.Writer, store blob.Store, has []string) *Sender {
	s := &Sender{Store: store, parts: multipart.NewWriter(w), sent: map[string]bool{}}
	for _, digest := range has {
		s.sent[blob.Key(digest)] = true
	}
	return s
}

// ContentType is what Receive needs to be told.
func (s *Sender) ContentType() string { return s.parts.FormDataContentType() }

// Touch implements blob.Store.
func (s *Sender) Touch(_ context.Context, key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sent[key] {
		return blob.ErrNotFound
	}
	return nil
}

// Put implements blob.Store.
func (s *Sender) Put(_ context.Context, key string, r io.Reader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	part, err := s.parts.CreatePart(textproto.MIMEHeader{keyHeader: {key}})
	if err != nil {
		return err
	}
	_, err = io.Copy(part, r)
	s.sent[key] = err == nil
	return err
}

// Finish sends the checkpoint, or why there is none.
func (s *Sender) Finish(c Checkpoint, failure error) error {
	o := outcome{Checkpoint: c}
	if failure != nil {
		o = outcome{Error: failure.Error()}
	}
	part, err := s.parts.CreatePart(textproto.MIMEHeader{keyHeader: {outcomePart}})
	if err != nil {
		return err
	}
	if err := json.NewEncoder(part).Encode(o); err != nil {
		return err
	}
	return s.parts.Close()
}

// Receive reads what a Sender wrote, and hands each blob to keep.
func Receive(r io.Reader, contentType string, keep func(key string, content io.Reader) error) (Checkpoint, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("read the host's answer: %w", err)
	}
	parts := multipart.NewReader(r, parameters["boundary"])
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return Checkpoint{}, fmt.Errorf("read the host's answer: %w", err)
		}
		if key := part.Header.Get(keyHeader); key != outcomePart {
			if err := keep(key, part); err != nil {
				return Checkpoint{}, err
			}
			continue
		}
		var o outcome
		err = json.NewDecoder(part).Decode(&o)
		if err == nil && o.Error != "" {
			err = errors.New(o.Error)
		}
		return o.Checkpoint, err
	}
}
