package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"lagwatch/engine/alerting"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

// ends lets some minutes pass. The incident must then have closed, and each of its alerts must have ended in this way.
func (s *story) ends(resolution, words string) {
	s.t.Helper()
	s.Run(5 * minute)
	if s.sent[len(s.sent)-1].Firing() {
		s.t.Fatalf("it has not closed:%v", s)
	}
	for _, m := range s.sent {
		for _, a := range m.Alerts {
			got := a.Annotations
			if a.State == alerting.StateResolved && (got["resolution"] != resolution || !strings.Contains(got["description"], words)) {
				s.t.Errorf("%s ended as %s: %s", a.Labels["alertname"], got["resolution"], got["description"])
			}
		}
	}
}

// reset moves every offset of a group that has no members to the end of its log, and says how many records that skips.
func (s *story) reset() (records string) {
	before, _ := view.DetailOf(s.loop.Engine(), "g")
	var skipped int64
	for _, p := range before.Partitions {
		skipped += s.Partitions[p.Partition].End - *p.Offset
	}
	each(s.Partitions, func(p *sim.Partition) { p.Position = float64(p.End) })
	s.Commit(s.Partitions...)
	return human.Count(float64(skipped), "record")
}

func TestOnlyAGroupThatReadItsRecordsHasRecovered(t *testing.T) {
	stall := func(s *story) {
		s.start(2, 10*minute)
		s.Paused = true
		s.pages(65*second, "stalled", "", s.lasting(5*minute))
	}
	tell(t, map[string]func(*story){
		"it reads them": func(s *story) {
			stall(s)
			s.Paused = false
			s.ends("recovered", "g has recovered.")
		},
		"someone resets its offsets": func(s *story) {
			stall(s)
			s.Scale(0)
			s.Run(20 * second)
			records := s.reset()
			s.Run(10 * second)
			s.Paused = false
			s.Scale(2)
			s.ends("skipped", fmt.Sprintf("g skipped %s:", records))
		},
		"it turns to another topic": func(s *story) {
			stall(s)
			each(s.Partitions, func(p *sim.Partition) { p.Dropped = true })
			s.AddTopic("next", 2, 8, 24)
			s.Paused = false
			s.Scale(0)
			s.Scale(2)
			s.ends("removed", "g no longer reads t, where it left")
		},
		"a watermark falls by one": func(s *story) {
			stall(s)
			traffic(0, s.Partitions...)
			s.Run(10 * second)
			each(s.Partitions, func(p *sim.Partition) { p.End-- })
			s.Run(10 * minute)
			if len(s.sent) != 1 {
				s.t.Fatalf("want only the page:%v", s)
			}
		},
		"the log loses all that was waiting": func(s *story) {
			s.start(2, 10*minute)
			traffic(0, s.Partitions...)
			s.Run(minute)
			s.Paused = true
			each(s.Partitions, func(p *sim.Partition) { p.End += 500 })
			s.pages(65*second, "stalled", "", s.lasting(5*minute))
			each(s.Partitions, func(p *sim.Partition) { p.End -= 500 })
			s.ends("truncated", "lost 3,000 records that g had not read")
		},
		"its owner allows the lag": func(s *story) {
			stall(s)
			s.loop.Engine().Reload(s.config.Engine.Rules, []rulebook.Override{{LateAfter: 24 * hour}})
			s.ends("expected", "An override now allows the lag of g.")
		},
		"it turns out to hold its records on purpose": func(s *story) {
			s.AddTopic("t", 1, 8, 24)[0].Hold = 8 * minute
			s.start(1, 30*minute)
			if len(s.sent) == 0 {
				s.t.Fatal("this story needs a page from before the floor was learned")
			}
			s.ends("expected", "holds back records of t on purpose")
		},
	})
}

func TestAnAssumedDelayIsToldOnceAndIsNoRecovery(t *testing.T) {
	tell(t, map[string]func(*story){
		"nobody declares it": func(s *story) {
			s.besideRetryTopic()
			s.quiet(3 * hour)
			s.restartLagwatch(0)
			s.quiet(2 * hour)
			if len(s.ofDelay) != 2 || s.ofDelay[1].Annotations["resolution"] != "expected" {
				s.t.Fatalf("it was told as %+v", s.ofDelay)
			}
		},
	})
}
