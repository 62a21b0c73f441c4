package kafka

import (
	"errors"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
)

func TestAnErrorCodeIsWordedAndCanStillBeTestedFor(t *testing.T) {
	group := Resource{Name: "the group g", ACLAdvice: "grant lagwatch Read on it"}
	for code, want := range map[kafkago.Error]string{
		kafkago.GroupAuthorizationFailed: "access to the group g is denied; grant lagwatch Read on it",
		kafkago.RebalanceInProgress:      `for the group g the broker answered "Rebalance In Progress" (error 27)`,
	} {
		if err := group.Err(code); !errors.Is(err, code) || err.Error() != want {
			t.Errorf("code %d gives %v, want %s", int(code), err, want)
		}
	}
	if err := group.Err(0); err != nil {
		t.Errorf("code 0 gives %v", err)
	}
}
