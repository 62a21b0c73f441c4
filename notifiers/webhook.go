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

// A Webhook configures where and how messages are posted. Only URL is required.
type Webhook struct {
	URL string
	Access
	Signature     Signature
	SigningSecret string
	// Body is a JSON object whose strings are templates. If it is nil, the body is Alertmanager's payload.
	Body map[string]any
	// StatusField is for a service that reports failure in the body of an HTTP 200. It names the field of the
	// JSON response that is 0 on success.
	StatusField string
	RetryCodes  []int // the values of StatusField that mean a temporary failure
	PerMinute   int   // the most messages that the service accepts in a minute; 0 for no limit
}

type webhook struct {
	url         secret
	client      *http.Client
	sign        signer
	body        *customBody // nil for Alertmanager's payload
	statusField string
	retryCodes  []int
	limiter     *rate.Limiter
}

// NewWebhook returns a notifier that posts each message as JSON. Errors never contain the URL or a credential.
func NewWebhook(config Webhook) (Notifier, error) {
	w := &webhook{
		client:      config.client(),
		statusField: config.StatusField,
		retryCodes:  config.RetryCodes,
		limiter:     rate.NewLimiter(rate.Inf, 1),
	}
	if config.PerMinute > 0 {
		w.limiter.SetLimit(rate.Every(time.Minute / time.Duration(config.PerMinute)))
	}

	var err error
	w.url, err = config.parseURL(config.URL)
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
	if err := awaitPace(ctx, w.limiter); err != nil {
		return err
	}

	body, err := w.encode(m)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	req := &signedRequest{url: w.url(), id: m.id(), header: http.Header{}, body: body}
	w.sign(req, time.Now())

	response, err := postJSON(ctx, w.client, req.url, req.header, req.body)
	if err != nil || w.statusField == "" {
		return err
	}
	return w.checkStatus(response)
}

func (w *webhook) encode(m Message) ([]byte, error) {
	if w.body == nil {
		return json.Marshal(m)
	}
	content, err := w.body.render(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(content)
}

// checkStatus reads the status field of a response. Its error leaves out the service's own message, which may
// echo the token.
func (w *webhook) checkStatus(response []byte) error {
	var fields map[string]any
	_ = json.Unmarshal(response, &fields) // a response that is not JSON just lacks the field
	code, given := fields[w.statusField].(float64)

	switch {
	case !given:
		return &receiverError{
			class: needsOperator,
			text:  "its answer has no number in " + w.statusField,
			hint:  "check the address, and status_field",
		}
	case code == 0:
		return nil
	case slices.Contains(w.retryCodes, int(code)):
		return &receiverError{class: transient, text: fmt.Sprint(w.statusField, " ", int(code))}
	default:
		return &receiverError{
			class: rejected, // as for a text that is too long
			text:  fmt.Sprint(w.statusField, " ", int(code)),
			hint:  "look that code up in the service's documentation",
		}
	}
}
