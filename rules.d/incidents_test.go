package builtin_test

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/offsets"
)

func TestIncidentsPageWithTheirCause(t *testing.T) {
	stories := map[string]func(*story){
		"a poison record on one of two partitions": func(s *story) {
			s.AddTopic("t", 2, 8, 24)
			s.start(2, 5*minute)
			capacity(0, s.Partitions[1])
			s.pages(65*second, "stuck_partition", "1", s.lasting(8*minute))
			s.recovers(3, 2)
		},
		"a hot key on one of two partitions": func(s *story) {
			s.AddTopic("t", 2, 8, 24)
			s.start(1, 5*minute)
			traffic(10, s.Partitions[0])
			s.pages(2*minute, "hot_partition", "0", s.lasting(8*minute))
			s.recovers(2, 2)
		},
		"a poison record on the busiest partition": func(s *story) {
			s.AddTopic("t", 6, 8, 500)
			traffic(20, s.Partitions[2])
			s.start(3, 5*minute)
			capacity(0, s.Partitions[2])
			s.pages(65*second, "stuck_partition", "2", s.lasting(8*minute))
			s.recovers(2, 2)
		},
		"poison records on two topics": func(s *story) {
			s.AddTopic("a", 3, 100, 300)
			s.AddTopic("b", 3, 1, 10)
			s.start(2, 5*minute)
			capacity(0, s.Partitions[1], s.Partitions[5])
			s.pages(65*second, "stuck_partition", "a:1,b:2", s.lasting(8*minute))
			s.recovers(3, 2)
		},
		"a surge on the small one of two topics": func(s *story) {
			s.AddTopic("a", 6, 1000, 3000)
			small := s.AddTopic("b", 6, 5, 10)
			s.start(3, 8*minute)
			traffic(5, small...)
			s.pages(2*minute, "traffic_surge", "", s.lasting(10*minute))
			s.recovers(2, 2)
		},
		"traffic that creeps up past capacity": func(s *story) {
			s.AddTopic("t", 6, 50, 80)
			s.start(3, 10*minute)
			s.pages(45*minute, "traffic_surge", "", func() {
				for range 50 {
					traffic(1.015, s.Partitions...)
					s.Run(minute)
				}
			})
			s.recovers(2, 4)
		},
		"a hung member with an idle partition": func(s *story) {
			s.AddTopic("t", 9, 8, 24)[3].Produce = 0
			s.start(3, 5*minute)
			capacity(0, s.Owned(0)...)
			s.pages(65*second, "slow_member", "0,6", s.lasting(8*minute))
			s.recovers(3, 2)
		},
		"a deploy of code that hangs": func(s *story) {
			s.start(5, 5*minute)
			for i := range 5 {
				s.Restart(i)
				s.Run(15 * second)
			}
			s.Paused = true
			s.pages(75*second, "stalled", "", s.lasting(8*minute))
			s.recovers(1.3, 2)
		},
		"a slowdown that is cured by adding members one by one": func(s *story) {
			s.start(2, 8*minute)
			capacity(0.5, s.Partitions...)
			s.pages(150*second, "slow_consumer", "", func() {
				s.Run(6 * minute)
				for members := 3; members <= 6; members++ {
					s.Scale(members)
					s.Run(30 * second)
				}
			})
			s.recovers(2, 2)
		},
		"members thrown out every five minutes": func(s *story) {
			s.start(3, 5*minute)
			s.Paused = true
			s.pages(65*second, "rebalance_loop", "", func() {
				for i := range 6 {
					s.Run(5 * minute)
					s.Restart(i % 3)
				}
			})
			s.recovers(3, 3)
		},
		"the same outage three times in an hour": func(s *story) {
			s.start(3, 5*minute)
			for range 3 {
				s.Paused = true
				s.pages(65*second, "stalled", "", s.lasting(4*minute))
				s.recovers(10, 2)
				s.quiet(5 * minute)
			}
		},
		"a scheduled job misses its round": func(s *story) {
			s.AddTopic("t", 6, 8, 120)
			s.Emit(offsets.Event{Kind: offsets.KindReady})
			s.rounds(4, 10*minute, minute)
			s.sent = nil // the first rounds page, and teach the habit
			s.rounds(3, 10*minute, minute)
			s.pages(65*second, "no_members", "", s.lasting(10*minute))
			s.rounds(3, 10*minute, 2*minute)
			if len(s.sent) != 2 || s.sent[1].Firing() {
				s.t.Fatal(s)
			}
		},
		"lagwatch is cut off in mid-incident": func(s *story) {
			s.start(3, 5*minute)
			capacity(0, s.Partitions[4])
			s.pages(65*second, "stuck_partition", "4", func() {
				s.Run(3 * minute)
				s.CutOff = true
				s.Run(10 * minute)
				s.CutOff = false
				s.Run(3 * minute)
			})
			s.recovers(5, 2)
		},
		"the stuck partition's broker stops answering": func(s *story) {
			s.start(3, 5*minute)
			capacity(0, s.Partitions[4])
			s.pages(65*second, "stuck_partition", "4", func() {
				s.Run(3 * minute)
				s.Partitions[4].Silent = true
				s.Run(10 * minute)
				s.Partitions[4].Silent = false
			})
			s.recovers(5, 2)
		},
		"a stall that began before lagwatch did": func(s *story) {
			ready := s.restartMonitor()
			s.start(3, 30*minute)
			s.Paused = true
			s.Run(10 * minute)
			ready()
			s.estimate(0)
			s.pages(15*second, "stalled", "", s.lasting(3*minute))
			s.recovers(5, 2)
		},
		"retention closes in on a stopped group": func(s *story) {
			s.start(3, 20*minute)
			for _, p := range s.Partitions {
				p.Retention = 20 * minute
			}
			s.Run(10 * minute)
			s.Scale(0)
			s.pages(65*second, "no_members", "", s.lasting(15*minute))
			if alerts := s.sent[len(s.sent)-1].Alerts; len(alerts) != 2 || alerts[1].Labels["alertname"] != "RetentionClosingIn" {
				s.t.Fatal(s)
			}
			s.Run(10 * minute)
			s.Scale(3)
			s.recovers(5, 4)
		},
	}
	for _, rhythm := range rhythms {
		stories[fmt.Sprint("a stall of a job that commits every ", rhythm)] = func(s *story) {
			s.CommitEvery = rhythm
			s.Outsider = true
			s.start(1, 2*minute+4*rhythm)
			s.Paused = true
			s.pages(rhythm+65*second, "stalled", "", s.lasting(4*minute+2*rhythm))
			s.recovers(3, 2)
		}
		stories[fmt.Sprint("a slowdown of members that commit every ", rhythm)] = func(s *story) {
			s.CommitEvery = rhythm
			s.Outsider = rhythm > 5*minute
			s.start(3, 6*minute+4*rhythm)
			capacity(0.5, s.Partitions...)
			// One short commit is what a hang leaves too. The page waits for the second, and then has the right cause at once.
			s.pages(max(rhythm+130*second, 2*rhythm+45*second), "slow_consumer", "", s.lasting(5*minute+5*rhythm))
			s.recovers(3, 2)
		}
	}
	tell(t, stories)
}

// Under any backlog, a Java consumer commits rarely, and its partitions take turns to stand still.
func TestJavaConsumersAreNotMistakenForStuck(t *testing.T) {
	stories := map[string]func(*story){}
	for _, size := range []struct {
		members, partitions int
		rate                float64
	}{{1, 1, 8}, {1, 6, 2}, {3, 6, 8}, {4, 12, 300}} {
		add := func(name string, within time.Duration, cause, partitions string, fault func(*story)) {
			stories[fmt.Sprint(name, " ", size)] = func(s *story) {
				s.Polls = true
				s.Repeats = true
				s.AddTopic("t", size.partitions, size.rate, 3*size.rate)
				s.start(size.members, 8*minute)
				fault(s)
				s.pages(within, cause, partitions, s.lasting(15*minute))
				s.recovers(3, 4)
			}
		}
		add("slow", 150*second, "slow_consumer", "", func(s *story) { capacity(0.5, s.Partitions...) })
		add("a little slow", 10*minute, "slow_consumer", "", func(s *story) { capacity(0.88, s.Partitions...) })
		add("outrun", 150*second, "traffic_surge", "", func(s *story) { traffic(6, s.Partitions...) })
		add("hung", 65*second, "stalled", "", func(s *story) { capacity(0, s.Partitions...) })
		if size.members == 3 {
			add("starved", 150*second, "slow_member", "1,4", func(s *story) { capacity(0.3, s.Owned(1)...) })
		}
		if size.partitions > 1 {
			add("hot", 150*second, "hot_partition", "1", func(s *story) { traffic(40, s.Partitions[1]) })
		}
	}
	tell(t, stories)
}
