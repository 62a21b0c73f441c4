package builtin_test

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

var rhythms = []time.Duration{100 * time.Millisecond, second, 30 * second, 2 * minute, 5 * minute, 10 * minute}

// rounds plays a job that joins on a schedule, drains its topic, and leaves.
func (s *story) rounds(n int, every, lasting time.Duration) {
	for range n {
		s.Scale(1)
		s.Run(lasting)
		s.Scale(0)
		s.Run(every - lasting)
	}
}

func TestHealthyGroupsAreQuiet(t *testing.T) {
	stories := map[string]func(*story){
		"a deploy of a group that commits twice a minute": func(s *story) {
			s.CommitEvery = 30 * second
			s.start(3, 10*minute)
			for range 3 {
				s.Scale(0)
				s.Run(30 * second)
				s.Noise = nil // so that the new members wait a whole interval before they commit
				s.Scale(3)
				s.quiet(10 * minute)
			}
		},
		"a rolling deploy of forty members": func(s *story) {
			s.AddTopic("t", 40, 8, 24)
			s.start(40, 5*minute)
			for i := range 40 {
				s.Paused = true
				s.Run(3 * second)
				s.Paused = false
				s.Restart(i)
				s.Run(12 * second)
			}
			s.quiet(5 * minute)
		},
		"checkpoints that take 90 seconds to complete": func(s *story) {
			s.Outsider = true
			s.Paused = true
			s.start(1, 0)
			for range 8 {
				s.Run(8*minute + 30*second)
				for _, p := range s.Partitions {
					p.Position = float64(p.End)
				}
				s.Run(90 * second)
				s.Commit(s.Partitions...)
				if s.Now() < 25*minute { // two rounds teach the habit
					s.Run(0)
					s.sent = nil
				}
			}
			for _, m := range s.sent {
				if m.Firing() {
					s.t.Fatal(s)
				}
			}
		},
		"rare commits on a quiet topic": func(s *story) {
			s.CommitEvery = 5 * minute
			s.Outsider = true
			s.Repeats = true
			s.AddTopic("t", 2, 1.0/400, 10)
			s.start(1, 0)
			s.quiet(4 * time.Hour)
		},
		"batches of uneven length": func(s *story) {
			s.CommitEvery = minute
			s.start(1, 0)
			for range 60 {
				s.CommitEvery = time.Duration(30+s.Noise.IntN(50)) * second
				s.quiet(s.CommitEvery)
			}
		},
		"always twenty seconds behind, and no more": func(s *story) {
			s.Paused = true
			s.start(2, 0)
			for range 1800 {
				for _, p := range s.Partitions {
					p.Position = max(0, float64(p.End)-160)
				}
				s.Commit(s.Partitions...)
				s.quiet(second)
			}
		},
		"a burst that takes five minutes to work off": func(s *story) {
			s.start(3, 10*minute)
			capacity(1.1, s.Partitions...)
			for _, p := range s.Partitions {
				p.End += 30 * 8
			}
			s.quiet(20 * minute)
		},
		"a checkpoint made while lagwatch was cut off": func(s *story) {
			s.CommitEvery = 3 * minute
			s.Outsider = true
			s.start(1, 15*minute)
			s.CutOff = true
			s.Run(4 * minute)
			s.CutOff = false
			s.quiet(10 * minute)
		},
		"a scheduled job when lagwatch has just started": func(s *story) {
			s.AddTopic("t", 6, 8, 60)
			ready := s.restartMonitor()
			s.rounds(5, 10*minute, 2*minute)
			ready()
			s.rounds(5, 10*minute, 2*minute)
			s.quiet(0)
		},
		"producers whose clocks are an hour slow": func(s *story) {
			s.CommitEvery = 2 * minute
			ready := s.restartMonitor()
			s.start(1, 20*minute)
			ready()
			s.estimate(-time.Hour)
			s.quiet(10 * minute)
		},
		"retention takes a marker that nobody reads": func(s *story) {
			s.start(1, 5*minute)
			p := s.Partitions[0]
			p.Produce = 0
			s.Run(10 * second)
			s.WriteMarker(p, false)
			s.Run(5 * minute)
			p.Start = p.End
			s.quiet(5 * minute)
		},
	}
	for _, rhythm := range rhythms {
		stories[fmt.Sprint("a job that commits every ", rhythm)] = func(s *story) {
			s.CommitEvery = rhythm
			s.Outsider = true
			s.start(2, 0)
			s.quiet(5*minute + 6*rhythm)
		}
		stories[fmt.Sprint("members that commit every ", rhythm, ", when lagwatch has just started")] = func(s *story) {
			s.CommitEvery = rhythm
			ready := s.restartMonitor()
			s.start(3, minute+5*rhythm)
			ready()
			s.quiet(3*minute + 4*rhythm)
		}
	}
	tell(t, stories)
}

// estimate gives the past half hour's watermarks, as timestamps that are off by skew would have them.
func (s *story) estimate(skew time.Duration) {
	for ago := 30 * minute; ago > 0; ago -= minute {
		e := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Estimated: true, TS: sim.Epoch.Add(s.Now() - ago)}
		for _, p := range s.Partitions {
			end := min(p.End, max(0, p.End-int64(p.Produce*(ago+skew).Seconds())))
			e.Watermarks = append(e.Watermarks, offsets.Watermark{Partition: p.ID, End: end, Stable: end})
		}
		s.Emit(e)
	}
}
