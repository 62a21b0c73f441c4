package notifiers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// A Webhook is where and how to post messages. Only URL is required.
type Webhook struct {
	URL string
	Access
	Signature     Signature
	SigningSecret string
	// Body is JSON's values, whose strings are templates. By default it is Alertmanager's payload.
	Body map[string]any
	// StatusField names the field of a JSON answer that is 0 on success, for a service that fails inside a 200.
	StatusField string
	RetryCodes  []int // its values that pass with time
	PerMinute   int   // the most messages that the service takes; 0 for any number
}

type webhook struct {
	url         secret
	client      *http.Client
	sign        signer
	body        bodyTemplate // nil for Alertmanager's payload
	statusField string
	retryCodes  []int
	pace        *rate.Limiter
}

// NewWebhook posts each message as JSON. No error holds the URL or a credential.
func NewWebhook(config Webhook) (Notifier, error) {
	w := &webhook{client: config.client(), statusField: config.StatusField, retryCodes: config.RetryCodes, pace: rate.NewLimiter(rate.Inf, 1)}
	if config.PerMinute > 0 {
		w.pace.SetLimit(rate.Every(time.Minute / time.Duration(config.PerMinute)))
	}
	var err error
	w.url, err = parseSecretURL(config.URL)
	if err != nil {
		return nil, err
	}
	w.sign, err = newSigner(config.Signature, hide(config.SigningSecret))
	if err != nil {
		return nil, err
	}
	if config.Body != nil {
		w.body, err = parseBody(config.Body)
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *webhook) Notify(ctx context.Context, m Message) error {
	if err := w.pace.Wait(ctx); err != nil {
		return err
	}
	var content any = m
	var err error
	if w.body != nil {
		content, err = w.body(newTemplateData(m))
	}
	req := &signedRequest{url: w.url(), header: http.Header{}, id: m.id()}
	if err == nil {
		req.body, err = json.Marshal(content)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	w.sign(req, time.Now())
	answer, err := postJSON(ctx, w.client, req.url, req.header, req.body)
	if err != nil || w.statusField == "" {
		return err
	}
	return w.checkStatus(answer)
}

// checkStatus leaves out the service's own words, which may echo its token.
func (w *webhook) checkStatus(answer []byte) error {
	var fields map[string]any
	_ = json.Unmarshal(answer, &fields) // what is not JSON has no such field
	switch code, given := fields[w.statusField].(float64); {
	case !given:
		return &refusal{class: needsOperator, text: "its answer has no number in " + w.statusField, cure: "check the address, and status_field"}
	case code == 0:
		return nil
	case slices.Contains(w.retryCodes, int(code)):
		return &refusal{text: fmt.Sprint(w.statusField, " ", int(code))}
	default:
		return &refusal{class: needsOperator, text: fmt.Sprint(w.statusField, " ", int(code)), cure: "look that code up in the service's documentation"}
	}
}
