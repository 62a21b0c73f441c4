package notifiers

import (
	"context"
	"net/http"
)

// NewHeartbeat gives a function that calls a dead man's switch once. No error holds the URL.
func NewHeartbeat(url string) (func(context.Context) error, error) {
	address, err := parseSecretURL(url)
	if err != nil {
		return nil, err
	}
	client := Access{}.client()
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address(), nil)
		if err != nil {
			return withoutURL(err)
		}
		resp, err := client.Do(req)
		if err != nil {
			return withoutURL(err)
		}
		return resp.Body.Close()
	}, nil
}
