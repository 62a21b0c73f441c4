package builtin_test

import (
	"testing"
	"time"

	"lagwatch/engine/sim"
)

// mainTraffic is that of the topic which story.start adds.
const mainTraffic = 48

// startWithFailureTopic starts a group that passes a share of its records to a topic which it does not read.
func (s *story) startWithFailureTopic(name string, share float64, warmUp time.Duration) *sim.Partition {
	s.AddTopic("t", 6, mainTraffic/6, 24)
	failures := s.AddUnreadTopic(name, share*mainTraffic)
	s.start(2, warmUp)
	return failures
}

// failsAndRecovers has a group pass on a share of its records for a while.
func (s *story) failsAndRecovers(failures *sim.Partition, share float64, lasting time.Duration) {
	s.t.Helper()
	usual := failures.Produce
	failures.Produce = share * mainTraffic
	s.pages(4*minute, "failing", "", s.lasting(lasting))
	s.says("description", failures.Topic)
	failures.Produce = usual
	s.Run(minute)
	s.recovers(3, 2)
}

func TestAGroupThatKeepsUpByFailingIsPaged(t *testing.T) {
	stories := map[string]func(*story){
		"for hours, and then again": func(s *story) {
			failures := s.startWithFailureTopic("t-dlt", 0.02, 10*minute)
			s.failsAndRecovers(failures, 1, 2*hour)
			s.quiet(20 * minute)
			s.failsAndRecovers(failures, 1, 10*minute)
		},
		"on half of its records": func(s *story) {
			s.failsAndRecovers(s.startWithFailureTopic("t-retry", 0.05, 20*minute), 0.5, 10*minute)
		},
		"though its dead letters of long ago outnumber its records": func(s *story) {
			s.AddTopic("t", 6, mainTraffic/6, 24)
			failures := s.AddUnreadTopic("t-retry", 0)
			failures.End = 50_000_000
			s.start(2, 10*minute)
			s.failsAndRecovers(failures, 1, 10*minute)
		},
		"since before lagwatch started": func(s *story) {
			startMonitor := s.restartMonitor()
			failures := s.startWithFailureTopic("t-retry", 0.01, hour)
			failures.Produce = mainTraffic
			s.Run(5 * minute)
			startMonitor()
			s.pages(4*minute, "failing", "", s.lasting(10*minute))
		},
		"from its first record": func(s *story) {
			s.startWithFailureTopic("t.DLT", 1, 0)
			s.pages(4*minute, "failing", "", s.lasting(10*minute))
		},
		"on a record a minute": func(s *story) {
			s.AddTopic("t", 1, 1.0/60, 5)
			failures := s.AddUnreadTopic("t-dlq", 0)
			s.start(1, 3*hour)
			failures.Produce = 1.0 / 60
			s.pages(45*minute, "failing", "", s.lasting(hour))
		},
		"and then it dies": func(s *story) {
			failures := s.startWithFailureTopic("t-dlt", 0, 10*minute)
			failures.Produce = mainTraffic
			s.pages(3*minute, "no_members", "", func() {
				s.Run(5 * minute)
				failures.Produce = 0
				s.Scale(0)
				s.Run(5 * minute)
			})
		},
	}
	for _, name := range []string{"t-retry-30000", "t-retry-0", "t.retry.5m", "t_DLQ", "t-dead-letter", "dlq-g", "g-dlq", "t-g-retry-1", "g.t.dlq", "error.t.g"} {
		stories["into "+name] = func(s *story) { s.failsAndRecovers(s.startWithFailureTopic(name, 0.01, 10*minute), 1, 6*minute) }
	}
	tell(t, stories)
}

func TestFailuresThatWakeNobody(t *testing.T) {
	always := func(topic string, share float64) func(*story) {
		return func(s *story) {
			s.startWithFailureTopic(topic, share, 0)
			s.quiet(3 * hour)
		}
	}
	tell(t, map[string]func(*story){
		"a few, always":   always("t-dlt", 0.1),
		"half, always":    always("t-dlt", 0.5),
		"all are delayed": always("t-retry", 1),
		"a blip, which is what a retry topic is for": func(s *story) {
			failures := s.startWithFailureTopic("t-retry", 0.02, 10*minute)
			for range 5 {
				failures.Produce = mainTraffic
				s.Run(minute)
				failures.Produce = 0.02 * mainTraffic
				s.quiet(5 * minute)
			}
		},
		"the usual share of a surge": func(s *story) {
			s.startWithFailureTopic("t-dlt", 0.1, 10*minute)
			traffic(20, s.Partitions...)
			capacity(2, s.Partitions...)
			s.quiet(20 * minute)
		},
		"the usual share of a job's backlog": func(s *story) {
			s.AddTopic("t", 2, 5, 50)
			failures := s.AddUnreadTopic("t-dlt", 0)
			s.start(1, 0)
			for range 8 {
				s.Scale(0)
				s.Run(54 * minute)
				s.Scale(1)
				failures.Produce = 0.1 * 100
				s.Run(6 * minute)
				failures.Produce = 0
			}
			s.neverSaid("failing")
		},
		"another topic's": func(s *story) {
			s.startWithFailureTopic("other-dlt", 0, 10*minute).Produce = mainTraffic
			s.quiet(10 * minute)
		},
		"those of one of two readers": func(s *story) {
			s.Twin = "h"
			s.startWithFailureTopic("t-dlt", 0, 10*minute).Produce = mainTraffic
			s.quiet(10 * minute)
		},
		"none, at last": func(s *story) {
			s.AddTopic("t", 1, 2, 24)
			failures := s.AddUnreadTopic("t-dlt", 0.1)
			s.CommitEvery = 30 * second
			s.start(1, 74*hour)
			failures.Produce = 0
			s.quiet(hour)
			if len(s.ofTraffic) > 0 {
				s.t.Error("it was said that producers had stopped")
			}
		},
	})
}
