package builtin_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/memory"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/internal/pipeline"
	"lagwatch/offsets"
	builtin "lagwatch/rules.d"
)

// restartLagwatch replaces the engine with one that has only the saved habits, and what compaction leaves of the
// offsets topic: the last commits, and the members as they have been since some time ago.
func (s *story) restartLagwatch(unchangedFor time.Duration) {
	s.t.Helper()
	if s.pinned != nil {
		s.habits = s.pinned
	}
	var habits map[string]*memory.Habit
	stored, err := json.Marshal(s.habits)
	before, _ := view.DetailOf(s.loop.Engine(), "g")
	s.loop = pipeline.New(s.config)
	err = errors.Join(err, json.Unmarshal(stored, &habits))
	if err := errors.Join(err, s.loop.Restore(nil, habits)); err != nil {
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

func awayJob(s *story) {
	s.job()
	s.rounds(1, 5*minute, 2*minute)
	s.restartLagwatch(3 * minute)
	s.quiet(25 * minute)
}

// The pinned files hold what was stored at each of these restarts, so what comes before a restart must not change.
var restarts = map[string]func(*story){
	"a slow timer": func(s *story) {
		s.CommitEvery = 20 * minute
		s.learning(func() { s.start(1, 3*hour) })
		s.restartLagwatch(0)
		s.quiet(hour)
		s.Paused = true
		s.pages(25*minute, "stalled", "", s.lasting(hour))
	},
	"checkpoints": func(s *story) {
		s.streamJob()
		s.restartLagwatch(0)
		s.checkpoints(12)
		s.pages(8*minute, anyCause, "", s.lasting(20*minute))
	},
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
	"scaling to zero": func(s *story) {
		s.scalesToZero()
		s.restartLagwatch(5 * minute)
		s.quiet(minute)
		s.onDemand(3)
		s.quiet(0)
		s.Partitions[0].End += 50
		s.pages(5*minute, "no_members", "", s.lasting(10*minute))
	},
	"office hours": func(s *story) {
		s.officeHours()
		s.rounds(1, 3*hour, 2*hour)
		s.restartLagwatch(hour)
		s.quiet(hour)
		s.rounds(2, 4*hour, 2*hour)
		s.pages(20*minute, "no_members", "", s.lasting(hour))
	},
	"a nightly flood that was seen once": func(s *story) {
		night := func() {
			s.Partitions[0].End += 12 * 20 * 60
			s.Run(2 * hour)
		}
		s.small(3 * hour)
		s.learning(night)
		s.restartLagwatch(0)
		s.quiet(22 * hour)
		night()
		s.quiet(0)
	},
	"commits that wait for traffic": func(s *story) {
		s.small(hour)
		s.learning(s.silentNight)
		s.restartLagwatch(0)
		s.Run(minute)
		s.silentNight()
		s.quiet(0)
	},
	"the hours in which a topic is written to": func(s *story) {
		s.small(3*day + 5*hour)
		s.restartLagwatch(0)
		s.Run(minute)
		s.silence(32 * minute)
		s.wantTrafficAlerts(alerting.StateFiring)
	},
	"producers that have stopped": func(s *story) {
		s.small(3*day + 2*hour)
		s.silence(20 * minute)
		s.Partitions[0].Produce = 0
		s.restartLagwatch(0)
		s.silence(12 * minute)
		s.wantTrafficAlerts(alerting.StateFiring)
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
}

func TestWhatWasLearnedOutlivesARestart(t *testing.T) { tell(t, restarts) }

// pinnedHabits gives what is stored of each group in each story.
func pinnedHabits(t *testing.T, file string) (pinned map[string]map[string]json.RawMessage) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err := errors.Join(err, json.Unmarshal(data, &pinned)); err != nil || len(pinned) == 0 {
		t.Fatal(file, err)
	}
	return pinned
}

func TestNoStoredFieldOfAnEstimateIsLost(t *testing.T) {
	for name, habits := range pinnedHabits(t, "testdata/habits-estimates.json") {
		for _, stored := range habits {
			var habit memory.Habit
			err := json.Unmarshal(stored, &habit)
			want := strings.ReplaceAll(string(stored), `,"batch":{}`, "")
			if got, _ := json.Marshal(habit); err != nil || string(got) != want {
				t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, got, want)
			}
		}
	}
}

// Each file was written by the first build that stored its form, from the first variation of each story.
func TestWhatAnEarlierBuildLearnedCarriesOver(t *testing.T) {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"testdata/habits-format1.json", "testdata/habits-estimates.json"} {
		for name, habits := range pinnedHabits(t, file) {
			t.Run(file+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := newStory(t, ruleSet, 0)
				s.pinned = habits
				restarts[name](s)
			})
		}
	}
}
