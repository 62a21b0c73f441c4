package webclient

import (
	"context"
	"net/http"

	"lagwatch/notifiers"
)

// NewHeartbeat returns a function that makes one GET request to a dead man's switch. Errors never contain the URL.
func NewHeartbeat(url string) (func(context.Context) error, error) {
	address, err := ParseURL(url, nil)
	if err != nil {
		return nil, err
	}

	client := New(Access{}).HTTP(notifiers.NoGate{})
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address(), nil)
		if err != nil {
			return WithoutURL(err)
		}
		resp, err := client.Do(req)
		if err != nil {
			return WithoutURL(err)
		}
		return resp.Body.Close()
	}, nil
}
