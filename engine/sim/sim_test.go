package sim

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/offsets"
)

// A story is a group with one member on one topic, and what lagwatch has heard of it.
type story struct {
	*Group
	steps     int
	commits   []int64 // of partition 0
	watermark offsets.Watermark
	members   []offsets.Member
}

func newStory(partitions int, produce, consume float64) (*story, *Partition) {
	s := &story{}
	s.Group = New("billing", s.hear)
	s.AddTopic("orders", partitions, produce, consume)
	s.Scale(1)
	s.Start()
	return s, s.Partitions[0]
}

func (s *story) hear(step offsets.Step) {
	s.steps++
	for _, e := range step.Events {
		switch {
		case e.Kind == offsets.KindCommit && e.Partition == 0:
			s.commits = append(s.commits, e.Offset)
		case e.Kind == offsets.KindWatermarks:
			s.watermark = e.Watermarks[0]
		case e.Kind == offsets.KindGroup:
			s.members = e.Members
		}
	}
}

func TestWhatEachKindOfConsumerCommits(t *testing.T) {
	for name, test := range map[string]struct {
		set  func(*Group, *Partition)
		want []int64 // in 15 s, at 100 records a second
	}{
		"keeps up":            {func(*Group, *Partition) {}, []int64{500, 1000, 1500}},
		"slow":                {func(_ *Group, p *Partition) { p.Consume = 10 }, []int64{50, 100, 150}},
		"stuck":               {func(_ *Group, p *Partition) { p.Consume = 0 }, nil},
		"paused":              {func(g *Group, _ *Partition) { g.Paused = true }, nil},
		"rare commits":        {func(g *Group, _ *Partition) { g.CommitEvery = 12 * time.Second }, []int64{1200}},
		"whole batches":       {func(_ *Group, p *Partition) { p.Batch = 700 }, []int64{700, 1400}},
		"one short":           {func(_ *Group, p *Partition) { p.OneShort = true }, []int64{499, 999, 1499}},
		"a retry topic":       {func(_ *Group, p *Partition) { p.Hold = 3 * time.Second }, []int64{200, 700, 1200}},
		"an open transaction": {func(_ *Group, p *Partition) { p.Open = true }, nil},
		"half a record":       {func(_ *Group, p *Partition) { p.Produce = 0.5 }, []int64{2, 5, 7}},
		"idle, and repeats": {func(g *Group, p *Partition) {
			g.Repeats = true
			p.Produce = 0
		}, []int64{0, 0, 0}},
	} {
		s, p := newStory(1, 100, 300)
		test.set(s.Group, p)
		s.Run(15 * time.Second)
		if !slices.Equal(s.commits, test.want) {
			t.Errorf("%s: it commits %v, want %v", name, s.commits, test.want)
		}
	}
}

func TestAConsumerThatPollsCommitsOnlyBetweenPolls(t *testing.T) {
	s, p := newStory(1, 0, 20)
	s.Polls = true
	p.End = 10_000
	s.Run(time.Minute)
	if want := []int64{maxPollRecords, 2 * maxPollRecords}; !slices.Equal(s.commits, want) {
		t.Errorf("it commits %v, want %v", s.commits, want)
	}
}

func TestAConsumerStopsShortOfAMarkerAtTheEnd(t *testing.T) {
	s, p := newStory(1, 100, 300)
	s.Run(time.Second)
	p.Produce = 0
	s.WriteMarker(p, false)
	s.Run(time.Minute)
	if s.watermark.End != 101 || !slices.Equal(s.commits, []int64{100}) {
		t.Errorf("the log ends at %d, and it commits %v", s.watermark.End, s.commits)
	}
}

func TestRetentionDeletesWholeSegmentsAndTheConsumerJumpsThem(t *testing.T) {
	s, p := newStory(1, 10, 0)
	p.Retention = 2 * time.Minute
	s.Run(210 * time.Second)
	if s.watermark.Start != 600 || s.watermark.End != 2100 {
		t.Errorf("the log is %+v", s.watermark)
	}
	p.Consume = 1
	s.Run(5 * time.Second)
	if !slices.Equal(s.commits, []int64{605}) {
		t.Errorf("it commits %v", s.commits)
	}
}

func TestPartitionsAreDealtInTurnAndARestartGivesANewID(t *testing.T) {
	s, _ := newStory(5, 1, 1)
	s.Scale(2)
	s.Flush()
	before := s.members
	s.Restart(1)
	s.Flush()
	for i, want := range [][]int32{{0, 2, 4}, {1, 3}} {
		if m := s.members[i]; !maps.EqualFunc(m.Assigned, map[string][]int32{"orders": want}, slices.Equal) || (m.ID == before[i].ID) != (i == 0) {
			t.Errorf("member %d was %+v, and is %+v", i, before[i], m)
		}
	}

	s.Outsider = true
	s.Scale(3)
	s.Flush()
	if len(s.members) != 2 {
		t.Errorf("an outsider has reported %d members", len(s.members))
	}
}

func TestTimePassesWithoutEventsWhenCutOffAndWithoutStepsWhenSkipped(t *testing.T) {
	s, p := newStory(1, 100, 300)
	s.CutOff = true
	s.Run(10 * time.Second)
	s.Skip(time.Hour)
	if s.steps != 11 || s.Now() != time.Hour+10*time.Second || p.End != 1000 || s.watermark.End != 0 || len(s.commits) > 0 {
		t.Errorf("by %s the log ends at %d, and lagwatch has heard %+v", s.Now(), p.End, s)
	}
}

func TestNoiseFollowsItsSeedAndKeepsTheMeanRate(t *testing.T) {
	for _, rate := range []float64{5, 100} {
		commits := func(seed uint64) []int64 {
			s, _ := newStory(1, rate, 1000)
			s.Noise = rand.New(rand.NewPCG(seed, 0))
			s.Run(time.Hour)
			return s.commits
		}
		one := commits(1)
		share := float64(one[len(one)-1]) / (3600 * rate)
		if !slices.Equal(one, commits(1)) || slices.Equal(one, commits(2)) || share < 0.97 || share > 1.03 {
			t.Errorf("at %g a second, noise ignores its seed, or gives %.3f of the traffic", rate, share)
		}
	}
}
