package builtin_test

import (
	"strings"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/notifiers"
)

// says fails unless an annotation of the last message has some words.
func (s *story) says(annotation, words string) {
	s.t.Helper()
	if text := s.sent[len(s.sent)-1].Alerts[0].Annotations[annotation]; !strings.Contains(text, words) {
		s.t.Fatalf("%s lacks %q: %q%v", annotation, words, text, s)
	}
}

// neverSaid fails if any message had some words.
func (s *story) neverSaid(words ...string) {
	s.t.Helper()
	for _, m := range s.sent {
		for _, a := range m.Alerts {
			for name, text := range a.Annotations {
				for _, word := range words {
					if strings.Contains(text, word) {
						s.t.Fatalf("%s has %q: %q%v", name, word, text, s)
					}
				}
			}
		}
	}
}

// crashLoop replaces the members in turn.
func (s *story) crashLoop(turns int, every time.Duration) func() {
	return func() {
		for i := range turns {
			s.Run(every)
			s.Restart(i % s.Members())
		}
	}
}

// setOffset sets an offset as a tool does, some time into the present second.
func (s *story) setOffset(p *sim.Partition, offset float64, after time.Duration) {
	s.Flush()
	s.Run(after)
	p.Position = offset
	s.Commit(p)
	s.Flush()
}

func TestAStuckRecordIsNoRebalanceLoop(t *testing.T) {
	tell(t, map[string]func(*story){
		"it crashes each owner, until a release mends that": func(s *story) {
			s.start(2, 15*minute)
			capacity(0, s.Partitions[2])
			s.pages(2*minute, "stuck_partition", "2", s.crashLoop(20, 20*second))
			capacity(0.9, s.Partitions[2]) // its first commits are slow
			s.Run(25 * second)
			s.neverSaid("rebalance_loop")
			s.recovers(3, 2)
		},
		"it lies on one of two partitions": func(s *story) {
			s.AddTopic("t", 2, 8, 24)
			s.start(1, 15*minute)
			capacity(0, s.Partitions[1])
			s.Restart(0)
			s.pages(2*minute, "stuck_partition", "1", s.crashLoop(12, 30*second))
			s.neverSaid("deploy")
		},
		"the only member is away between its crashes": func(s *story) {
			s.AddTopic("t", 3, 8, 800)
			s.start(1, 15*minute)
			capacity(0, s.Partitions[1])
			s.pages(2*minute, "stuck_partition", "1", func() {
				for _, backOff := range []time.Duration{10, 20, 40, 80, 160, 160} {
					s.Scale(1)
					s.Run(12 * second)
					s.Scale(0)
					s.Run(backOff * second)
				}
			})
		},
	})
}

func TestASkipIsRecordedHoweverShortTheStop(t *testing.T) {
	skips := func(records string, resets func(*story, *sim.Partition)) func(*story) {
		return func(s *story) {
			s.start(2, 15*minute)
			p := s.Partitions[2]
			capacity(0, p)
			s.pages(2*minute, "stuck_partition", "2", s.lasting(3*minute))
			s.Scale(0)
			resets(s, p)
			s.Run(second)
			s.Scale(2)
			capacity(50, p)
			s.Run(5 * minute)
			s.says("resolution", "skipped")
			s.says("description", "skipped "+records)
		}
	}
	tell(t, map[string]func(*story){
		"a second after the last member left": skips("1 record", func(s *story, p *sim.Partition) { s.setOffset(p, p.Position+1, second) }),
		"and again a minute later": skips("2 records", func(s *story, p *sim.Partition) {
			s.setOffset(p, p.Position+1, 5*second)
			s.setOffset(p, p.Position+1, minute)
		}),
		"but not for ever, of a job that has taken over the group's id": func(s *story) {
			s.AddTopic("t", 1, 8, 24)
			s.start(1, 15*minute)
			s.Scale(0)
			s.Outsider = true
			s.CommitEvery = 50 * second
			s.Scale(1)
			s.Run(20 * minute)
			if firing := s.loop.Engine().Firing("g"); len(firing) > 0 {
				s.t.Errorf("each commit is taken for a skip: %v", firing)
			}
		},
		"twice in one stop": skips("2 records", func(s *story, p *sim.Partition) {
			s.setOffset(p, p.Position+1, 5*second)
			s.setOffset(p, p.Position+1, 15*second)
		}),
	})
}

func TestAMemberThatWasThrownOutIsSaidToHaveBeen(t *testing.T) {
	hangs := func(clientID string, leavesAfter time.Duration, isThrownOut bool) func(*story) {
		return func(s *story) {
			s.ClientID = clientID
			s.MaxPoll = 5 * minute
			s.start(2, 15*minute)
			hung := s.Owned(1)
			for _, p := range hung {
				p.Consume = 0
				p.Uncommitted = true
			}
			s.pages(2*minute, anyCause, "", s.lasting(leavesAfter))

			// The partitions have no owner for a moment, as under KIP-848.
			for _, p := range hung {
				p.Dropped = true
			}
			s.Scale(1)
			s.Run(3 * second)
			for _, p := range hung {
				*p = sim.Partition{Topic: p.Topic, ID: p.ID, Produce: p.Produce, Consume: 1000, End: p.End, Position: p.Position}
			}
			s.Scale(1)
			s.Run(3 * minute)

			s.says("resolution", "recovered")
			s.neverSaid("unassigned")
			if isThrownOut {
				s.says("description", clientID+" on 192.0.2.2 was thrown out of the group")
			} else {
				s.neverSaid("thrown out")
			}
		}
	}
	tell(t, map[string]func(*story){
		"after its poll interval":            hangs("consumer-g-1", 5*minute, true),
		"with a client id of its own":        hangs("shipping", 5*minute, true),
		"but not if it was killed before":    hangs("consumer-g-1", 3*minute, false),
		"nor if it outstayed that":           hangs("consumer-g-1", 8*minute, false),
		"nor if its client has no such time": hangs("aiokafka-0.15.0", 5*minute, false),
	})
}

func TestAdviceIsTrueOfTheClient(t *testing.T) {
	loops := func(clientID, want string, wrong ...string) func(*story) {
		return func(s *story) {
			s.ClientID = clientID
			s.MaxPoll = minute
			s.start(2, 15*minute)
			s.Paused = true
			s.pages(2*minute, "rebalance_loop", "", s.crashLoop(12, 20*second))
			s.says("next_step", want)
			s.neverSaid(wrong...)
		}
	}
	tell(t, map[string]func(*story){
		"Java":       loops("consumer-g-1", "max.poll.records"),
		"librdkafka": loops("rdkafka", "max.poll.interval.ms", "max.poll.records"),
		"KafkaJS":    loops("kafkajs", "heartbeat()", "max.poll"),
		"aiokafka":   loops("aiokafka-0.15.0", "max_poll_interval_ms", "max.poll", "60,000"),
		"unknown":    loops("mailer", "Crashes", "max.poll", "max_poll"),

		"a job whose offsets someone resets in vain": func(s *story) {
			s.Outsider = true
			s.CommitEvery = minute
			s.start(1, 20*minute)
			s.Paused = true
			s.pages(3*minute, "stalled", "", func() {
				s.Run(6 * minute)
				s.setOffset(s.Partitions[1], s.Partitions[1].Position+400, 0)
				s.Run(5 * minute)
			})
			s.says("next_step", "checkpoint")
			s.neverSaid("thread dump", "slow_consumer")
		},
		"a share group": func(s *story) {
			s.Share = true
			s.AddTopic("t", 2, 8, 12)
			s.start(2, 15*minute)
			traffic(4, s.Partitions...)
			s.pages(3*minute, "traffic_surge", "", s.lasting(5*minute))
			s.says("next_step", "Add members")
			s.neverSaid("do nothing", "add partitions")
		},
		"a repartition topic, which Streams itself purges": func(s *story) {
			partitions := s.AddTopic("g-by-key-repartition", 2, 8, 24)
			s.start(1, 0)
			for range 30 {
				s.Run(30 * second)
				for _, p := range partitions {
					p.Start = max(0, int64(p.Position)-80)
				}
			}
			s.Paused = true
			s.pages(2*minute, "stalled", "", s.lasting(3*minute))
			s.neverSaid("Retention")
		},
		"the reader of a retry topic": func(s *story) {
			s.AddTopic("payments-retry-30000", 2, 1, 4)
			s.start(1, 15*minute)
			traffic(10, s.Partitions...)
			s.pages(3*minute, "traffic_surge", "", s.lasting(5*minute))
			s.says("next_step", "fail on payments")
			s.neverSaid("Add consumers")
		},
	})
}

func TestThePageForAStuckRecordGivesItsCommands(t *testing.T) {
	stuck := func(prepare func(*story), peek, skip string) func(*story) {
		return func(s *story) {
			s.Noise = nil
			prepare(s)
			s.AddTopic("t", 6, 8, 24)
			s.Scale(2)
			s.Start()
			s.Run(10 * minute)
			capacity(0, s.Partitions[2])
			s.pages(2*minute, "stuck_partition", "2", s.lasting(3*minute))
			got := s.sent[0].Alerts[0].Annotations
			if got["peek_command"] != peek || got["skip_command"] != skip {
				s.t.Errorf("got %q and %q", got["peek_command"], got["skip_command"])
			}
			if text := s.sent[0].Text().Plain(); !strings.Contains(text, peek) || !strings.Contains(text, skip) {
				s.t.Errorf("the message lacks them:\n%s", text)
			}
			if plain := s.sent[0].InForm(notifiers.PlainForm).Text().Plain(); strings.Contains(plain, "--partition") {
				s.t.Errorf("a form that shortens its text has a command:\n%s", plain)
			}
		}
	}
	tell(t, map[string]func(*story){
		"plain": stuck(func(*story) {}, "lagwatch peek g --partition t:2", "lagwatch skip g --partition t:2 --from 4800"),
		"with a space": stuck(func(s *story) { s.Name = "my $group" },
			"lagwatch peek 'my $group' --partition t:2", "lagwatch skip 'my $group' --partition t:2 --from 4800"),
		"hostile": stuck(func(s *story) { s.Name = "-x';`id`\n" },
			"lagwatch peek --escaped %2Dx%27%3B%60id%60%0A --partition t:2", "lagwatch skip --escaped %2Dx%27%3B%60id%60%0A --partition t:2 --from 4800"),
		"Flink, which ignores a skip": stuck(func(s *story) { s.Outsider = true }, "lagwatch peek g --partition t:2", ""),
	})
}
