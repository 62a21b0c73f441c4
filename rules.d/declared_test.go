package builtin_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/rules"
)

// hourly is a schedule with a run on each whole hour, which is also when a story starts.
type hourly struct{}

func (hourly) Next(after time.Time) time.Time { return after.Truncate(hour).Add(hour) }

func (hourly) String() string { return "@hourly" }

var retryTopics = regexp.MustCompile("-retry$")

// lastAlert gives the first alert of the last message.
func (s *story) lastAlert() alerting.Alert { return s.sent[len(s.sent)-1].Alerts[0] }

func TestWhatIsDeclaredHoldsFromTheStart(t *testing.T) {
	declaredJob := func(s *story, o rulebook.Override) {
		s.declare(o)
		s.AddTopic("t", 2, 2, 30)
		s.Start()
		s.rounds(3, hour, 6*minute)
		s.quiet(0)
	}
	retries := func(s *story, o rulebook.Override) (main, retry []*sim.Partition) {
		s.declare(o)
		main = s.AddTopic("t", 1, 8, 24)
		retry = s.AddTopic("t-retry", 1, 1, 24)
		retry[0].Hold = 20 * minute
		s.start(1, 0)
		s.quiet(hour)
		return main, retry
	}
	delay := rulebook.Override{Topic: retryTopics, Delay: 20 * minute}

	tell(t, map[string]func(*story){
		"a run that is on the schedule does not come": func(s *story) {
			declaredJob(s, rulebook.Override{Schedule: hourly{}})
			s.pages(7*minute, "no_members", "", s.lasting(30*hour))
		},
		"a run that is on the schedule hangs": func(s *story) {
			declaredJob(s, rulebook.Override{Schedule: hourly{}})
			s.Scale(1)
			s.Run(minute)
			s.Paused = true
			s.pages(6*minute, "stalled", "", s.lasting(20*minute))
		},
		"late_after gives a run that long to come": func(s *story) {
			declaredJob(s, rulebook.Override{Schedule: hourly{}, LateAfter: 20 * minute})
			s.quiet(19 * minute)
			s.pages(2*minute, "no_members", "", s.lasting(10*minute))
		},
		"a job with a commit_interval is quiet while it runs, and late after that long": func(s *story) {
			declaredJob(s, rulebook.Override{CommitInterval: 2 * hour})
			s.quiet(hour)
			s.pages(8*minute, "no_members", "", s.lasting(30*minute))
		},
		"a delay on one topic does not loosen another": func(s *story) {
			main, _ := retries(s, delay)
			capacity(0, main...)
			s.pages(65*second, "stuck_partition", "0", s.lasting(5*minute))
		},
		"a topic with a delay stops": func(s *story) {
			_, retry := retries(s, delay)
			capacity(0, retry...)
			s.pages(75*second, "stuck_partition", "0", s.lasting(5*minute))
		},
		"a topic with the severity none does not hide another": func(s *story) {
			main, _ := retries(s, rulebook.Override{Topic: retryTopics, Severity: new(rules.Severity)})
			capacity(0, main...)
			s.pages(65*second, "stuck_partition", "0", s.lasting(5*minute))
			s.recovers(5, 2)
		},
		"a warning for one topic gives way to a page for another": func(s *story) {
			main, retry := retries(s, rulebook.Override{Topic: retryTopics, Delay: 20 * minute, Severity: new(rules.Warning)})
			for _, step := range []struct {
				stopped []*sim.Partition
				want    rules.Severity
			}{{retry, rules.Warning}, {main, rules.Critical}} {
				capacity(0, step.stopped...)
				s.Run(80 * second)
				if len(s.sent) == 0 || s.lastAlert().Severity != step.want {
					s.t.Fatalf("want a %v:%v", step.want, s)
				}
			}
		},
		"ignore_lag quiets a client that commits one short, and no more": func(s *story) {
			s.declare(rulebook.Override{IgnoreLag: 1})
			s.AddTopic("t", 1, 1.0/600, 10)[0].OneShort = true
			s.start(1, 0)
			s.quiet(4 * hour)
			s.Paused = true
			s.Partitions[0].End++
			s.pages(75*second, "stalled", "", s.lasting(5*minute))
		},
		"late_after turns the early warning off, even if it is the default": func(s *story) {
			s.declare(rulebook.Override{LateAfter: minute})
			s.start(1, 10*minute)
			capacity(0.96, s.Partitions...)
			s.pages(25*minute, anyCause, "", s.lasting(30*minute))
			if strings.Contains(s.String(), "LagGrowing") {
				s.t.Fatalf("it was warned early:%v", s)
			}
		},
		"a short late_after pages sooner": func(s *story) {
			s.declare(rulebook.Override{LateAfter: 20 * second, Annotations: map[string]string{"runbook_url": "https://wiki.example.com/g"}})
			s.CommitEvery = second
			s.start(2, 10*minute)
			s.Paused = true
			s.pages(23*second, "stalled", "", s.lasting(minute))
			if got := s.lastAlert().Annotations["runbook_url"]; got != "https://wiki.example.com/g" {
				s.t.Errorf("the runbook is %q", got)
			}
		},
	})
}
