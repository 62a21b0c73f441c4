package kafka

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAThrottleIsWaitedOutOnlyWhereThatIsTheClientsJob(t *testing.T) {
	for want, resp := range map[time.Duration]kmsg.Response{
		7 * time.Second: &kmsg.FetchResponse{Version: 12, ThrottleMillis: 7000},
		longestThrottle: &kmsg.ListOffsetsResponse{Version: 7, ThrottleMillis: 1 << 30},
		0:               &kmsg.FetchResponse{Version: 7, ThrottleMillis: 7000},
	} {
		synctest.Test(t, func(t *testing.T) {
			var pause throttle
			began := time.Now()
			pause.note(resp)
			if err := pause.wait(t.Context()); err != nil || time.Since(began) != want {
				t.Errorf("it waited %v, want %v; %v", time.Since(began), want, err)
			}
		})
	}
}
