// Package webhook posts each message as JSON: Alertmanager's payload, or a body of the user's own.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/notifiers"
	"lagwatch/notifiers/webclient"
)

// A Config says where and how messages are posted. Only URL is required.
type Config struct {
	URL string
	webclient.Access
	Signature     string // standard, dingtalk or feishu; by default standard
	SigningSecret string
	// Body is a JSON object whose strings are templates. If it is nil, the body is Alertmanager's payload.
	Body map[string]any
	// StatusField is for a service that reports failure in the body of an HTTP 200. It names the field of the
	// JSON response that is 0 on success.
	StatusField string
	RetryCodes  []int // the values of StatusField that mean a temporary failure
	PerMinute   int   // the most messages that the service accepts in a minute; 0 for no limit
}

type notifier struct {
	url         notifiers.Secret
	client      *webclient.Client
	sign        signer
	body        *customBody // nil for Alertmanager's payload
	statusField string
	retryCodes  []int
	limiter     *rate.Limiter
}

// New returns a receiver whose errors never contain the URL or a credential.
func New(config Config) (notifiers.Receiver, error) {
	w := &notifier{
		client:      webclient.New(config.Access),
		statusField: config.StatusField,
		retryCodes:  config.RetryCodes,
		limiter:     rate.NewLimiter(rate.Inf, 1),
	}
	if config.PerMinute > 0 {
		w.limiter.SetLimit(rate.Every(time.Minute / time.Duration(config.PerMinute)))
	}

	var err error
	w.url, err = webclient.ParseURL(config.URL, config.Guard)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	w.sign, err = newSigner(config.Signature, notifiers.Hide(config.SigningSecret))
	if err != nil {
		return notifiers.Receiver{}, err
	}
	if config.Body != nil {
		w.body, err = parseBody(config.Body)
		if err != nil {
			return notifiers.Receiver{}, err
		}
	}
	return notifiers.Receiver{Notifier: w, Traits: notifiers.Traits{Address: notifiers.AddressOf(w.url())}}, nil
}

func (w *notifier) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	if err := gate.AwaitPace(ctx, w.limiter); err != nil {
		return err
	}

	body, err := w.encode(m)
	if err != nil {
		return fmt.Errorf("%w: %w", notifiers.ErrRejected, err)
	}
	req := &signedRequest{url: w.url(), id: m.ID(), header: http.Header{}, body: body}
	w.sign(req, time.Now())

	response, err := w.client.PostJSON(ctx, gate, req.url, req.header, req.body)
	if err != nil || w.statusField == "" {
		return err
	}
	return w.checkStatus(response)
}

func (w *notifier) encode(m notifiers.Message) ([]byte, error) {
	if w.body == nil {
		return json.Marshal(PayloadOf(m))
	}
	content, err := w.body.render(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(content)
}

// checkStatus reads the status field of a response. Its error leaves out the service's own message, which may
// echo the token.
func (w *notifier) checkStatus(response []byte) error {
	var fields map[string]any
	_ = json.Unmarshal(response, &fields) // a response that is not JSON just lacks the field
	code, given := fields[w.statusField].(float64)

	switch {
	case !given:
		return &notifiers.Error{
			Class: notifiers.NeedsOperator,
			Text:  "its answer has no number in " + w.statusField,
			Hint:  "check the address, and status_field",
		}
	case code == 0:
		return nil
	case slices.Contains(w.retryCodes, int(code)):
		return &notifiers.Error{Class: notifiers.Transient, Text: fmt.Sprint(w.statusField, " ", int(code))}
	default:
		return &notifiers.Error{
			Class: notifiers.Rejected,
			Text:  fmt.Sprint(w.statusField, " ", int(code)),
			Hint:  "look that code up in the service's documentation",
		}
	}
}
