package webclient

import (
	"context"
	"testing"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

type heartbeat func(context.Context) error

func (h heartbeat) Notify(ctx context.Context, _ notifiers.Gate, _ notifiers.Message) error {
	return h(ctx)
}

func TestAHeartbeatsAnswersAreClassedAndNeverRevealItsURL(t *testing.T) {
	open := func(url string) (notifiers.Receiver, error) {
		call, err := NewHeartbeat(url)
		return notifiers.Receiver{Notifier: heartbeat(call)}, err
	}
	notifiertest.CheckAddresses(t, open)
	notifiertest.CheckAnswers(t, open)
}
