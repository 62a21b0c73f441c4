package builtin_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"lagwatch/engine/memory"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/internal/pipeline"
	"lagwatch/offsets"
)

// restartLagwatch replaces the engine with one that has only the saved habits, and what compaction leaves of the
// offsets topic: the last commits, and the members as they have been since some time ago.
func (s *story) restartLagwatch(unchangedFor time.Duration) {
	s.t.Helper()
	var habits map[string]*memory.Habit
	stored, err := json.Marshal(s.habits)
	before, _ := view.DetailOf(s.loop.Engine(), "g")
	s.loop = pipeline.New(s.config)
	err = errors.Join(err, json.Unmarshal(stored, &habits))
	if err := errors.Join(err, s.loop.Restore(nil, habits, nil)); err != nil {
		s.t.Fatal(err)
	}

	members := s.Membership()
	members.TS = sim.Epoch.Add(s.Now() - unchangedFor)
	for _, p := range before.Partitions {
		s.Emit(offsets.Event{Kind: offsets.KindCommit, Group: "g", Topic: p.Topic, Partition: p.Partition, Offset: *p.Offset, TS: members.TS})
	}
	s.Emit(members)
	s.Start()
}

func TestWhatWasLearnedOutlivesARestart(t *testing.T) {
	awayJob := func(s *story) {
		s.job()
		s.rounds(1, 5*minute, 2*minute)
		s.restartLagwatch(3 * minute)
		s.quiet(25 * minute)
	}
	tell(t, map[string]func(*story){
		"a floor": func(s *story) {
			_, retry := s.withRetryTopic()
			s.restartLagwatch(0)
			s.quiet(8 * minute)
			capacity(0, retry...)
			s.pages(100*second, "stuck_partition", "0,1", s.lasting(10*minute))
		},
		"a batch": func(s *story) {
			s.sink()
			s.restartLagwatch(0)
			traffic(0.05, s.Partitions...)
			s.quiet(3 * hour)
		},
		"one short": func(s *story) {
			s.oneShort()
			s.restartLagwatch(0)
			traffic(0, s.Partitions...)
			s.quiet(hour)
		},
		"a schedule that is kept": func(s *story) {
			awayJob(s)
			s.rounds(3, 30*minute, 2*minute)
			s.quiet(0)
		},
		"a schedule that is missed": func(s *story) {
			awayJob(s)
			s.pages(4*minute, "no_members", "", s.lasting(10*minute))
		},
	})
}
