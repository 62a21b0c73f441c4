package pipeline

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/memory"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

// A frozenFeed gives nothing but one time.
type frozenFeed struct{ at time.Time }

func (frozenFeed) Arrived() <-chan struct{}    { return nil }
func (frozenFeed) Ask([]offsets.Question)      {}
func (frozenFeed) Follow(offsets.TopicChooser) {}
func (f frozenFeed) Take() offsets.Step        { return offsets.Step{At: f.at} }

func TestAnAcceptanceReachesRecordingsAndTheGroupsNextOwner(t *testing.T) {
	var saved []byte
	live := New(Config{Save: func(c Changes) {
		if habit, has := c.Habits["g"]; has {
			saved = habit
		}
	}})
	var recorded []offsets.Step
	g := sim.New("g", func(step offsets.Step) {
		recorded = append(recorded, step)
		live.Step(step)
	})
	g.AddTopic("t", 1, 1, 5)
	g.Scale(1)
	g.Start()
	g.Run(time.Minute)
	now := live.Engine().Now()

	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = live.Serve(ctx, frozenFeed{now}, func(step offsets.Step) error {
			recorded = append(recorded, step)
			return nil
		})
	})
	found, err := live.Amend(ctx, "g", func(e *engine.Engine, g *model.Group) error {
		_, err := e.Accept(g, engine.Claim{ID: "said", Waits: []normal.TopicWaits{{Topic: "t", Waits: normal.Waits{Away: 600}}}})
		return err
	})
	stop()
	serving.Wait()
	if !found || err != nil {
		t.Fatal(found, err)
	}

	snapshot := offsets.Step{At: now, Events: live.Engine().Snapshot()}
	live.Release([]int32{0}, func(string) bool { return true })
	var moved memory.Habit
	if err := json.Unmarshal(saved, &moved); err != nil || len(live.Engine().Cluster.Groups) > 0 {
		t.Fatalf("the group has not moved: %v", err)
	}
	for name, test := range map[string]struct {
		habits map[string]*memory.Habit
		steps  []offsets.Step
	}{
		"a recording that was being made": {steps: recorded},
		"one that begins afterwards":      {steps: []offsets.Step{snapshot}},
		"the next owner":                  {habits: map[string]*memory.Habit{"g": &moved}, steps: recorded[:10]},
	} {
		next := New(Config{})
		next.Engine().Restore(nil, test.habits)
		for _, step := range test.steps {
			next.Step(step)
		}
		if has := next.Engine().Cluster.Groups["g"].Acceptances.Get(); !slices.ContainsFunc(has, func(a normal.Acceptance) bool { return a.ID == "said" }) {
			t.Errorf("%s has %+v", name, has)
		}
	}
}
