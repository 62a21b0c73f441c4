package builtin_test

import (
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/rulebook"
	"lagwatch/rules"
)

// silence stops the producers for a while.
func (s *story) silence(d time.Duration) {
	s.Partitions[0].Produce = 0
	s.Run(d)
	s.Partitions[0].Produce = 4
}

// wantTrafficAlerts fails unless TrafficStopped has gone through just these states since the last check.
func (s *story) wantTrafficAlerts(want ...alerting.State) {
	s.t.Helper()
	if !slices.Equal(s.ofTraffic, want) {
		s.t.Fatalf("by %v, TrafficStopped was %v, want %v", s.Now(), s.ofTraffic, want)
	}
	s.ofTraffic = nil
}

func TestProducersThatStopAreReported(t *testing.T) {
	const longEnough = 3*day + 2*hour
	tell(t, map[string]func(*story){
		"a topic that is always written to is silent for a deploy": func(s *story) {
			s.small(longEnough)
			s.silence(25 * minute)
			s.Run(minute)
			s.wantTrafficAlerts()
		},
		"it stays silent": func(s *story) {
			s.small(longEnough)
			s.silence(32 * minute)
			s.wantTrafficAlerts(alerting.StateFiring)
			s.Run(10 * minute)
			s.wantTrafficAlerts(alerting.StateResolved)
		},
		"it stays silent for over a week": func(s *story) {
			s.small(longEnough)
			s.silence(8 * day)
			if len(s.ofTraffic) == 0 || slices.Contains(s.ofTraffic, alerting.StateResolved) {
				s.t.Fatalf("TrafficStopped was %v", s.ofTraffic)
			}
		},
		"its owner has given it the severity none": func(s *story) {
			s.declare(rulebook.Override{Severity: new(rules.Severity)})
			s.small(longEnough)
			s.silence(hour)
			s.wantTrafficAlerts()
		},
		"a topic is written to by day only": func(s *story) {
			s.small(0)
			for range 5 {
				s.Run(14 * hour)
				s.silence(10 * hour)
			}
			s.wantTrafficAlerts()
		},
		"a topic that has only just been met falls silent": func(s *story) {
			s.small(5 * hour)
			s.silence(2 * hour)
			s.wantTrafficAlerts()
		},
	})
}
