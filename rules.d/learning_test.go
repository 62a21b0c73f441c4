package builtin_test

import (
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
)

// The stories here come in pairs. The two of a pair look alike, and only one of them is a fault.

// learning plays the time before a habit can be known, in which the group may be paged. No incident may stay open.
func (s *story) learning(play func()) {
	s.t.Helper()
	play()
	if len(s.sent) > 0 && s.sent[len(s.sent)-1].Firing() {
		s.t.Fatalf("by %v, the habit has not been learned:%v", s.Now(), s)
	}
	s.sent = nil
}

func each(partitions []*sim.Partition, change func(*sim.Partition)) {
	for _, p := range partitions {
		change(p)
	}
}

// withRetryTopic starts a group that keeps up with one topic, and holds the records of another for five minutes.
func (s *story) withRetryTopic() (main, retry []*sim.Partition) {
	main = s.AddTopic("t", 2, 8, 24)
	retry = s.AddTopic("t-retry", 2, 1, 24)
	each(retry, func(p *sim.Partition) { p.Hold = 5 * minute })
	s.learning(func() { s.start(1, 30*minute) })
	return main, retry
}

// besideRetryTopic starts lagwatch on a group that has long held each record for ten minutes.
func (s *story) besideRetryTopic() {
	each(s.AddTopic("t", 2, 8, 24), func(p *sim.Partition) { p.Hold = 10 * minute })
	ready := s.restartMonitor()
	s.start(1, 30*minute)
	ready()
}

// sink starts a group that commits whole batches of 1,000, and lets its traffic vary.
func (s *story) sink() {
	each(s.AddTopic("t", 2, 10, 200), func(p *sim.Partition) { p.Batch = 1000 })
	s.learning(func() {
		s.start(1, 12*minute)
		traffic(0.5, s.Partitions...)
		s.Run(25 * minute)
	})
}

// oneShort starts a group that commits the last offset that it read, on a topic with a record every few minutes.
func (s *story) oneShort() {
	each(s.AddTopic("t", 1, 1.0/200, 10), func(p *sim.Partition) { p.OneShort = true })
	s.learning(func() { s.start(1, 2*hour) })
}

// job starts a group that has run for two minutes in each of the last five half hours, and is due now.
func (s *story) job() {
	s.AddTopic("t", 2, 2, 60)
	s.Start()
	s.learning(func() { s.rounds(5, 30*minute, 2*minute) })
}

// onDemand plays bursts at uneven times, for each of which a scaler starts a consumer after two minutes.
func (s *story) onDemand(bursts int) {
	for range bursts {
		s.Partitions[0].End += 50
		s.Run(2 * minute)
		s.Scale(1)
		s.Run(3 * minute)
		s.Scale(0)
		s.Run(time.Duration(5+s.Noise.IntN(60)) * minute)
	}
}

func (s *story) scalesToZero() {
	s.AddTopic("t", 1, 0, 10)
	s.Start()
	s.learning(func() { s.onDemand(5) })
}

// officeHours starts a service that has run for two hours in each four, and is due now.
func (s *story) officeHours() {
	s.AddTopic("t", 1, 1, 60)
	s.Start()
	s.learning(func() { s.rounds(4, 4*hour, 2*hour) })
}

// checkpoints plays a stream job that notes its offsets each five minutes, and commits them one to two minutes later.
func (s *story) checkpoints(count int) {
	for range count {
		var commits []offsets.Event
		for _, p := range s.Partitions {
			commits = append(commits, offsets.Event{Kind: offsets.KindCommit, Group: s.Name, Topic: p.Topic, Partition: p.ID, Offset: p.End})
		}
		takes := minute + time.Duration(s.Noise.IntN(60))*second
		s.Run(takes)
		s.Emit(commits...)
		s.Run(5*minute - takes)
	}
}

func (s *story) streamJob() {
	s.AddTopic("t", 2, 8, 24)
	s.Start()
	s.learning(func() { s.checkpoints(12) })
}

// hang stops the group for a while, and then lets it run for a while.
func (s *story) hang(stopped, running time.Duration) {
	s.Paused = true
	s.Run(stopped)
	s.Paused = false
	s.Run(running)
}

func TestAFloorIsLearnedAndABacklogIsNot(t *testing.T) {
	tell(t, map[string]func(*story){
		"a retry topic holds each record for five minutes": func(s *story) {
			s.withRetryTopic()
			s.quiet(2 * hour)
		},
		"lagwatch starts beside a retry topic": func(s *story) {
			s.besideRetryTopic()
			s.quiet(hour)
		},
		"what was taken for a delay goes, and comes back": func(s *story) {
			s.besideRetryTopic()
			s.quiet(hour)
			each(s.Partitions, func(p *sim.Partition) { p.Hold = 0 })
			s.quiet(30 * minute)
			each(s.Partitions, func(p *sim.Partition) { p.Hold = 10 * minute })
			s.pages(70*second, anyCause, "", s.lasting(2*hour))
		},
		"lagwatch starts beside a retry topic, which then stops": func(s *story) {
			s.besideRetryTopic()
			s.quiet(3 * minute)
			s.Paused = true
			s.pages(65*second, "stalled", "", s.lasting(30*minute))
		},
		"lagwatch starts beside a backlog that grows": func(s *story) {
			s.besideRetryTopic()
			capacity(0.5, s.Partitions...)
			s.pages(3*minute, anyCause, "", s.lasting(hour))
		},
		"a new consumer of a retry topic": func(s *story) {
			each(s.AddTopic("t", 2, 8, 24), func(p *sim.Partition) { p.Hold = 2 * minute })
			s.start(1, 0)
			s.quiet(hour)
		},
		"the consumer of a retry topic stops": func(s *story) {
			_, retry := s.withRetryTopic()
			capacity(0, retry...)
			s.pages(100*second, "stuck_partition", "0,1", s.lasting(10*minute))
			s.recovers(10, 2)
		},
		"a retry topic falls silent, and starts again": func(s *story) {
			_, retry := s.withRetryTopic()
			each(retry, func(p *sim.Partition) { p.Produce = 0 })
			s.quiet(3 * hour)
			each(retry, func(p *sim.Partition) { p.Produce = 1 })
			s.quiet(30 * minute)
		},
		"the main topic falls as far behind as its retry topic": func(s *story) {
			main, _ := s.withRetryTopic()
			each(main, func(p *sim.Partition) { p.Hold = 5 * minute })
			s.pages(70*second, anyCause, "", s.lasting(2*hour))
		},
		"a group that was always three minutes behind": func(s *story) {
			each(s.AddTopic("t", 2, 8, 24), func(p *sim.Partition) { p.Hold = 3 * minute })
			s.learning(func() { s.start(1, 25*minute) })
			s.quiet(2 * hour)
		},
		"a stream job's checkpoints take uneven times": func(s *story) {
			s.streamJob()
			s.checkpoints(36)
			s.quiet(0)
		},
		"a stream job's uneven checkpoints stop": func(s *story) {
			s.streamJob()
			s.pages(5*minute, "stalled", "", s.lasting(30*minute))
		},
		"a group that was always three percent too slow": func(s *story) {
			s.AddTopic("t", 2, 100, 97)
			s.pages(40*minute, anyCause, "", func() { s.start(1, 4*hour) })
		},
	})
}

func TestABatchIsLearnedAndASlowConsumerIsNot(t *testing.T) {
	tell(t, map[string]func(*story){
		"a sink's batch takes an hour to fill at night": func(s *story) {
			s.sink()
			traffic(0.05, s.Partitions...)
			s.quiet(4 * hour)
		},
		"a sink stops with whole batches waiting": func(s *story) {
			s.sink()
			s.Paused = true
			s.pages(5*minute, "stalled", "", s.lasting(15*minute))
		},
		"a sink's traffic stops with a batch half full": func(s *story) {
			s.sink()
			traffic(0, s.Partitions...)
			s.quiet(4 * hour)
		},
		"a consumer that is too slow commits equal batches too": func(s *story) {
			each(s.AddTopic("t", 2, 100, 300), func(p *sim.Partition) { p.Batch = 500 })
			s.start(1, 10*minute)
			capacity(0.1, s.Partitions...)
			s.pages(2*minute, "slow_consumer", "", s.lasting(hour))
		},
		"one commit after an outage takes as much of each partition": func(s *story) {
			s.CommitEvery = 2 * minute
			s.AddTopic("t", 8, 100, 300)
			s.start(1, 10*minute)
			s.Paused = true
			s.Run(5 * minute)
			before, _ := view.DetailOf(s.loop.Engine(), "g")
			for _, p := range before.Partitions {
				s.Partitions[p.Partition].Position = float64(*p.Offset + 25_000)
			}
			s.Commit(s.Partitions...)
			s.Run(minute)
			if normal, _ := view.DetailOf(s.loop.Engine(), "g"); normal.Normal[0].BatchRecords != 0 {
				s.t.Fatal(normal.Normal[0].Description)
			}
		},
		"a client commits one short on a quiet topic": func(s *story) {
			s.oneShort()
			s.quiet(4 * hour)
		},
		"a client that commits one short stops": func(s *story) {
			s.oneShort()
			s.Paused = true
			s.Partitions[0].End++
			s.pages(90*second, "stalled", "", s.lasting(20*minute))
		},
	})
}

func TestAScheduleIsLearnedAndACrashLoopIsNot(t *testing.T) {
	tell(t, map[string]func(*story){
		"a job runs each half hour": func(s *story) {
			s.job()
			s.rounds(8, 30*minute, 2*minute)
			s.quiet(0)
		},
		"a job misses its run": func(s *story) {
			s.job()
			s.pages(4*minute, "no_members", "", s.lasting(26*hour))
		},
		"someone runs a job once more by hand": func(s *story) {
			s.job()
			s.rounds(1, 11*minute, 2*minute)
			s.rounds(1, 19*minute, 2*minute)
			s.rounds(4, 30*minute, 2*minute)
			s.quiet(0)
		},
		"a job comes on time, and reads nothing": func(s *story) {
			s.job()
			s.Paused = true
			s.pages(4*minute, "no_members", "", func() { s.rounds(6, 30*minute, 2*minute) })
		},
		"a job needs four times as long after a burst": func(s *story) {
			s.job()
			each(s.Partitions, func(p *sim.Partition) { p.End += 20_000 })
			s.rounds(1, 30*minute, 8*minute)
			s.rounds(3, 30*minute, 2*minute)
			s.quiet(0)
		},
		"a job leaves more behind each time": func(s *story) {
			s.job()
			capacity(10, s.Partitions...)
			s.pages(5*minute, anyCause, "", func() { s.rounds(8, 30*minute, 2*minute) })
		},
		"a run never ends, because its backlog only grows": func(s *story) {
			s.job()
			capacity(0.9, s.Partitions...)
			s.Scale(2)
			s.pages(3*minute, anyCause, "", s.lasting(hour))
		},
		"a service is switched off for half of the time": func(s *story) {
			s.officeHours()
			s.rounds(2, 4*hour, 2*hour)
			s.quiet(0)
		},
		"a service leaves in the middle of its hours": func(s *story) {
			s.officeHours()
			s.Scale(1)
			s.quiet(40 * minute)
			s.Scale(0)
			s.pages(70*second, "no_members", "", s.lasting(30*minute))
		},
		"a scaler starts a consumer for each burst": func(s *story) {
			s.scalesToZero()
			s.Run(5 * hour)
			s.onDemand(5)
			s.quiet(0)
		},
		"a scaler does not start its consumer": func(s *story) {
			s.scalesToZero()
			s.Partitions[0].End += 50
			s.pages(4*minute, "no_members", "", s.lasting(20*minute))
		},
		"a service is restarted cleanly each ten minutes": func(s *story) {
			s.start(1, 0)
			s.rounds(12, 10*minute, 10*minute-40*second)
			s.quiet(0)
		},
		"a service crashes each twenty minutes": func(s *story) {
			s.start(1, 10*minute)
			for range 8 {
				s.pages(70*second, anyCause, "", func() {
					s.Paused = true
					s.Run(45 * second) // until its session times out
					s.Scale(0)
					s.Run(4 * minute)
				})
				s.Scale(1)
				s.recovers(10, 3)
				s.Run(16 * minute)
			}
		},
	})
}

func TestAPeriodIsLearnedAndAHangIsNot(t *testing.T) {
	tell(t, map[string]func(*story){
		"a sink writes a file each hour": func(s *story) {
			s.CommitEvery = hour
			s.learning(func() { s.start(1, 3*hour+10*minute) })
			s.quiet(8 * hour)
		},
		"a sink misses its hourly file": func(s *story) {
			s.CommitEvery = hour
			s.Noise = nil
			s.AddTopic("t", 2, 8, 24)
			s.Scale(1)
			s.Start()
			s.learning(s.lasting(5*hour + 59*minute))
			s.Paused = true
			s.pages(8*minute, "stalled", "", s.lasting(30*minute))
		},
		"a group pauses for 40 seconds now and then": func(s *story) {
			s.start(2, 10*minute)
			for range 10 {
				s.hang(40*second, 8*minute)
			}
			s.quiet(0)
		},
		"each hang is a little longer than the last": func(s *story) {
			s.start(2, 10*minute)
			for _, stopped := range []time.Duration{20, 20, 30, 30, 40, 40, 45, 45} {
				s.hang(stopped*second, 4*minute)
			}
			s.Paused = true
			s.pages(65*second, "stalled", "", s.lasting(5*minute))
		},
		"a stream job's checkpoints come each four minutes": func(s *story) {
			s.CommitEvery = 4 * minute
			s.Outsider = true
			s.start(1, 0)
			s.quiet(2 * hour)
		},
		"a new service commits twice in a row, and then each four minutes": func(s *story) {
			s.AddTopic("t", 2, 8, 24)
			s.Scale(1)
			s.Start()
			s.Run(10 * second)
			s.CommitEvery = 4 * minute
			s.quiet(hour)
		},
		"a new service commits twice, and dies": func(s *story) {
			s.AddTopic("t", 2, 8, 24)
			s.Scale(1)
			s.Start()
			s.Run(10 * second)
			s.Scale(0)
			s.pages(75*second, "no_members", "", s.lasting(10*minute))
		},
		"a service hangs for four minutes, again and again": func(s *story) {
			s.start(2, 10*minute)
			for range 6 {
				s.Paused = true
				s.pages(65*second, "stalled", "", s.lasting(4*minute))
				s.recovers(10, 2)
				s.Run(16 * minute)
			}
		},
	})
}

func TestABacklogThatBeganWithNoFaultIsQuietWhileItShrinks(t *testing.T) {
	backfill := func(s *story) {
		each(s.AddTopic("t", 4, 8, 100), func(p *sim.Partition) { p.End = 200_000 })
		s.Start()
		s.Run(5 * minute)
		s.start(2, 10*minute)
	}
	addPartitions := func(s *story) {
		s.start(2, 10*minute)
		for id := range int32(2) {
			s.Partitions = append(s.Partitions, &sim.Partition{Topic: "t", ID: 6 + id, Produce: 8, Consume: 24})
		}
	}
	tell(t, map[string]func(*story){
		"a new group reads a topic from its start": func(s *story) {
			backfill(s)
			s.quiet(hour)
		},
		"a new group stops half way through its topic": func(s *story) {
			backfill(s)
			s.Paused = true
			s.pages(90*second, "stalled", "", s.lasting(10*minute))
		},
		"the members find new partitions after five minutes": func(s *story) {
			addPartitions(s)
			s.Run(5 * minute)
			s.Scale(2)
			s.quiet(20 * minute)
		},
		"the members never find the new partitions": func(s *story) {
			addPartitions(s)
			s.pages(8*minute, "unassigned", "6,7", s.lasting(20*minute))
			s.Scale(2)
			s.recovers(5, 2)
		},
	})
}

func TestATopicThatIsLeftDiffersFromOneWhoseListenerDied(t *testing.T) {
	twoListeners := func(s *story) (second *sim.Partition) {
		s.AddTopic("orders", 1, 8, 24)
		s.AddTopic("refunds", 1, 8, 24)
		s.start(2, 20*minute)
		s.Partitions[1].Dropped = true
		return s.Partitions[1]
	}
	tell(t, map[string]func(*story){
		"a release drops one of two listeners": func(s *story) {
			twoListeners(s)
			s.Scale(1)
			s.Run(10 * second)
			s.Restart(0)
			s.quiet(30 * minute)
		},
		"one of two listeners dies": func(s *story) {
			refunds := twoListeners(s)
			s.Scale(1)
			s.pages(70*second, "unassigned", "0", s.lasting(30*minute))
			refunds.Dropped = false
			s.Scale(2)
			s.recovers(10, 2)
		},
	})
}
