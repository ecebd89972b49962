// Package callback tells a URL that a run has ended, as a Standard Webhook.
package callback

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/run"
)

// Timeout bounds one try.
const Timeout = 15 * time.Second

// retries is how long to wait after each failed try.
var retries = []time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 16 * time.Hour}

// errGone is a receiver's way to say that it wants no more tries.
var errGone = errors.New("the receiver answered 410 Gone")

// Signer returns the signer for a secret: base64 after whsec_, as the standard writes one, or else its bytes.
func Signer(secret []byte) (*webhooks.Webhook, error) {
	if text := strings.TrimSpace(string(secret)); strings.HasPrefix(text, "whsec_") {
		return webhooks.NewWebhook(text)
	}
	return webhooks.NewWebhookRaw(secret)
}

// Send makes one try. Redirects are not followed: the signature is for one receiver.
func Send(ctx context.Context, guard *egress.Guard, url string, secret []byte, event run.Announcement) error {
	signer, err := Signer(secret)
	if err != nil {
		return fmt.Errorf("the secret starts with whsec_, but the rest is not base64: %w", err)
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(event.ID, now, body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err) // The outer error quotes the URL, which may hold a token.
	}
	request.Header.Set("Content-Type", "application/cloudevents+json")
	request.Header.Set(webhooks.HeaderWebhookID, event.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	client := guard.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusGone:
		return errGone
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("the receiver answered %s", response.Status)
	}
	return nil
}

// Retry says how long to wait after a try that failed, or that there is to be no other.
func Retry(tries int, err error) (time.Duration, bool) {
	if _, refused := errors.AsType[*egress.RefusedError](err); err == nil || refused || errors.Is(err, errGone) || tries > len(retries) {
		return 0, false
	}
	return retries[tries-1], true
}
