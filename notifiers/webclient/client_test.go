package webclient

import (
	"context"
	"testing"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

type heartbeat struct {
	client *Client
	url    notifiers.Secret
}

func (h heartbeat) Notify(ctx context.Context, _ notifiers.Gate, _ notifiers.Message) error {
	return h.client.Get(ctx, h.url())
}

func TestAHeartbeatsAnswersAreClassedAndNeverRevealItsURL(t *testing.T) {
	open := func(url string) (notifiers.Receiver, error) {
		address, err := ParseURL(url, nil)
		return notifiers.Receiver{Notifier: heartbeat{New(Access{}), address}}, err
	}
	notifiertest.CheckAddresses(t, open)
	notifiertest.CheckAnswers(t, open)
}
