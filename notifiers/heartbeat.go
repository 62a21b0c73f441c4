package notifiers

import (
	"context"
	"net/http"
)

// NewHeartbeat returns a function that makes one GET request to a dead man's switch. Errors never contain the URL.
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
