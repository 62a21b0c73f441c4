package builtin_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/sim"
	"lagwatch/notifiers"
)

// A habit and a fault can have the same shape. These stories differ only in whether it is a change.

const day = 24 * hour

// flood puts before each partition what its consumer needs so long to work off.
func (s *story) flood(work time.Duration) {
	each(s.Partitions, func(p *sim.Partition) { p.End += int64(work.Seconds() * (p.Consume - p.Produce)) })
}

func (s *story) hourlyDumps() {
	for range 5 {
		s.flood(8 * minute)
		s.Run(hour)
	}
}

// small starts a group that is cheap to play for days.
func (s *story) small(warmUp time.Duration) {
	s.AddTopic("t", 1, 4, 12)
	s.start(1, warmUp)
}

// silentNight leaves the last records uncommitted until producers write again.
func (s *story) silentNight() {
	s.Paused = true
	s.Run(2 * second)
	traffic(0, s.Partitions...)
	s.Run(3 * hour)
	s.Partitions[0].Produce = 4
	s.Run(2 * second)
	s.Paused = false
	s.Run(2 * hour)
}

func TestWhatAGroupHasAlwaysDoneIsNormal(t *testing.T) {
	tell(t, map[string]func(*story){
		"it commits at uneven times": func(s *story) {
			uneven := func() {
				for range 150 {
					s.Run(time.Duration(1+s.Noise.IntN(150)) * second)
					s.Commit(s.Partitions...)
				}
			}
			s.small(0)
			s.CommitEvery = day
			s.learning(uneven)
			uneven()
			s.quiet(0)
		},
		"a producer dumps eight minutes of work on it each hour": func(s *story) {
			s.small(10 * minute)
			s.learning(s.hourlyDumps)
			s.hourlyDumps()
			s.quiet(0)
		},
		"a flood comes each night, and then the clocks change": func(s *story) {
			s.small(5 * hour)
			s.flood(20 * minute)
			s.learning(s.lasting(day))
			for _, untilNext := range []time.Duration{day, day + hour, hour} {
				s.flood(20 * minute)
				s.quiet(untilNext)
			}
		},
		"a daily job starts an hour later when the clocks change": func(s *story) {
			s.AddTopic("t", 1, 0.1, 200)
			s.Start()
			s.learning(func() { // the first night on which it is late cannot be told from one that it misses
				s.rounds(4, day, 2*minute)
				s.Run(hour)
				s.rounds(1, day, 2*minute)
			})
			s.rounds(2, day, 2*minute)
			s.quiet(0)
		},
		"a job's run is far shorter than usual": func(s *story) {
			s.job()
			s.rounds(3, 30*minute, 4*minute)
			s.rounds(1, 30*minute, 70*second)
			s.rounds(2, 30*minute, 2*minute)
			s.quiet(0)
		},
		"it commits only as records come, and producers sleep": func(s *story) {
			s.small(2 * day)
			s.learning(s.silentNight)
			s.silentNight()
			s.quiet(0)
			s.Paused = true
			s.pages(65*second, "stalled", "", s.lasting(5*minute))
		},
	})
}

func TestAFaultIsNeverLearned(t *testing.T) {
	tell(t, map[string]func(*story){
		"a service that has always run exits cleanly, again and again": func(s *story) {
			s.small(3 * hour)
			for range 12 {
				s.Scale(0)
				s.pages(70*second, "no_members", "", s.lasting(10*minute))
				s.Scale(1)
				s.recovers(20, 2)
				s.Run(16*minute - s.Now()%minute)
			}
		},
		"a backlog stays as it is for two days": func(s *story) {
			s.small(hour)
			s.Partitions[0].Hold = 21 * minute
			s.pages(70*second, anyCause, "", s.lasting(2*day))
		},
		"a flood comes to a group that has had two days without one": func(s *story) {
			s.small(2 * day)
			for range 3 {
				s.flood(20 * minute)
				s.pages(3*minute, anyCause, "", s.lasting(10*minute))
				s.recovers(3, 2)
				s.Run(hour)
			}
		},
		"a group that works off regular dumps hangs between two": func(s *story) {
			s.small(10 * minute)
			s.learning(s.hourlyDumps)
			s.Paused = true
			s.pages(65*second, "stalled", "", s.lasting(5*minute))
		},
	})
}

func TestAnExcuseDoesNotHideAFault(t *testing.T) {
	longBackfill := func(s *story) {
		each(s.AddTopic("t", 4, 8, 100), func(p *sim.Partition) { p.End = 900_000 })
		s.Start()
		s.Run(5 * minute)
		s.start(2, 10*minute)
	}
	tell(t, map[string]func(*story){
		"one partition sticks during a backfill": func(s *story) {
			longBackfill(s)
			capacity(0, s.Partitions[1])
			s.pages(12*minute, "stuck_partition", "1", s.lasting(20*minute))
		},
		"a new group reads one partition after another, and commits only what it has read": func(s *story) {
			each(s.AddTopic("t", 3, 10, 0), func(p *sim.Partition) { p.Uncommitted = true })
			s.Start()
			s.Run(hour)
			s.Scale(1)
			for _, p := range s.Partitions {
				p.Uncommitted = false
				p.Consume = 300
				s.quiet(150 * second)
			}
			s.quiet(10 * minute)
		},
		"two commits pass each other": func(s *story) {
			s.small(10 * minute)
			s.Partitions[0].Position -= 90 * 4
			s.Commit(s.Partitions...)
			s.quiet(10 * minute)
		},
		"it steps back a little, and hangs": func(s *story) {
			s.small(10 * minute)
			s.Partitions[0].Position -= 90 * 4
			s.Commit(s.Partitions...)
			s.Paused = true
			s.pages(70*second, anyCause, "", s.lasting(10*minute))
		},
		"a consumer that is behind seeks to the end of the log": func(s *story) {
			s.small(10 * minute)
			capacity(0.1, s.Partitions...)
			s.pages(2*minute, "slow_consumer", "", s.lasting(hour))
			s.Partitions[0].Position = float64(s.Partitions[0].End)
			capacity(3, s.Partitions...)
			s.Run(5 * minute)
			if !strings.Contains(s.String(), "RecordsSkipped") || s.hasSaid("has recovered") {
				s.t.Fatalf("want the skip reported, and no recovery:%v", s)
			}
		},
	})
}

// hasSaid reports whether the description of any alert that was sent has some words.
func (s *story) hasSaid(words string) bool {
	return slices.ContainsFunc(s.sent, func(m notifiers.Message) bool {
		return slices.ContainsFunc(m.Alerts, func(a alerting.Alert) bool { return strings.Contains(a.Annotations["description"], words) })
	})
}

func TestTheFirstPageIsRight(t *testing.T) {
	tell(t, map[string]func(*story){
		"a group that commits each minute hangs": func(s *story) {
			s.CommitEvery = minute
			s.start(1, 30*minute)
			s.Paused = true
			s.pages(2*minute, "stalled", "", s.lasting(10*minute))
			if len(s.sent) != 1 || !s.hasSaid("has consumed nothing for 1m") {
				s.t.Fatalf("want one page, of a group that consumes nothing:%v", s)
			}
		},
		"a consumer slows soon after its topic's first records": func(s *story) {
			s.AddTopic("t", 2, 0, 50)
			s.start(1, 10*minute)
			each(s.Partitions, func(p *sim.Partition) { p.Produce = 20 })
			s.Run(2 * minute)
			capacity(0.2, s.Partitions...)
			s.pages(2*minute, "slow_consumer", "", s.lasting(2*minute))
		},
		"lagwatch restarts just after a consumer has slowed": func(s *story) {
			s.start(1, 10*minute)
			capacity(0.2, s.Partitions...)
			s.Run(40 * second)
			s.restartLagwatch(0)
			s.pages(2*minute, anyCause, "", s.lasting(5*minute))
			if strings.Contains(s.String(), "traffic_surge") {
				s.t.Fatalf("the traffic never changed:%v", s)
			}
		},
	})
}

func TestAnIncidentHasOneNameAtATime(t *testing.T) {
	tell(t, map[string]func(*story){
		"a slow group stops": func(s *story) {
			s.start(1, 10*minute)
			capacity(0.3, s.Partitions...)
			s.pages(2*minute, "slow_consumer", "", s.lasting(10*minute))
			s.Paused = true
			s.Run(10 * minute)

			var firing []string
			for _, a := range s.sent[len(s.sent)-1].Alerts {
				if a.State == alerting.StateFiring {
					firing = append(firing, a.Labels["alertname"])
				}
			}
			hasClosed := slices.ContainsFunc(s.sent, func(m notifiers.Message) bool { return !m.Firing() })
			if !slices.Equal(firing, []string{"ConsumerStalled"}) || hasClosed || s.hasSaid("has recovered") {
				s.t.Fatalf("want one incident, in which only ConsumerStalled fires:%v", s)
			}
		},
	})
}

func TestAGroupThatWasMadeForOneRunIsNotMissed(t *testing.T) {
	leaves := func(s *story, id string, after time.Duration) {
		s.Name = id
		s.small(after)
		s.Scale(0)
	}
	const withUUID = "report-0b5e3c1a-7d42-4c8e-9a61-2f3b4c5d6e7f"
	tell(t, map[string]func(*story){
		"someone closes a console consumer": func(s *story) {
			leaves(s, "console-consumer-4711", hour)
			s.quiet(hour)
		},
		"a script with a random id ends": func(s *story) {
			leaves(s, withUUID, 2*minute)
			s.quiet(hour)
		},
		"a service with a random id dies": func(s *story) {
			leaves(s, withUUID, hour)
			s.pages(70*second, "no_members", "", s.lasting(10*minute))
		},
		"a console consumer hangs": func(s *story) {
			s.Name = "console-consumer-4711"
			s.small(hour)
			s.Paused = true
			s.pages(65*second, "stalled", "", s.lasting(10*minute))
		},
	})
}

// TestLagwatchMayStartAtAnyMoment starts it with no stored state, at a random point of each consumer's cycle.
func TestLagwatchMayStartAtAnyMoment(t *testing.T) {
	stories := map[string]func(*story){}
	for name, setUp := range map[string]func(*story){
		"a quick timer":     func(*story) {},
		"a slow timer":      func(s *story) { s.CommitEvery = 4 * minute },
		"a stream job":      func(s *story) { s.CommitEvery, s.Outsider = 8*minute, true },
		"a retry topic":     func(s *story) { each(s.Partitions, func(p *sim.Partition) { p.Hold = 10 * minute }) },
		"whole batches":     func(s *story) { each(s.Partitions, func(p *sim.Partition) { p.Batch = 1000 }) },
		"a quiet topic":     func(s *story) { traffic(0.001, s.Partitions...) },
		"a Java consumer":   func(s *story) { s.Polls = true },
		"one offset behind": func(s *story) { each(s.Partitions, func(p *sim.Partition) { p.OneShort = true }) },
	} {
		for _, round := range []string{" early", " later", " latest"} {
			stories[name+round] = func(s *story) {
				s.AddTopic("t", 3, 8, 24)
				setUp(s)
				ready := s.restartMonitor()
				s.start(2, 30*minute+time.Duration(len(round)*s.Noise.IntN(90))*second)
				ready()
				s.quiet(hour)
			}
		}
	}
	tell(t, stories)
}
