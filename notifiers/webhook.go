package notifiers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

type webhook struct {
	url    secretURL
	client *http.Client
}

// NewWebhook posts each message as JSON, in Alertmanager's format. No error holds the URL.
func NewWebhook(url string) (Notifier, error) {
	secret, err := parseSecretURL(url)
	if err != nil {
		return nil, err
	}
	return &webhook{secret, newHTTPClient()}, nil
}

func (w *webhook) Notify(ctx context.Context, m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url(), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "lagwatch")
	resp, err := w.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	return resp.Body.Close()
}
