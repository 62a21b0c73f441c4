package pipeline

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// A feed gives what a test has sent it, at synctest's time.
type feed struct {
	arrived chan struct{}
	events  chan []offsets.Event
}

func (f feed) Arrived() <-chan struct{} { return f.arrived }

func (feed) Ask([]offsets.Question)      {}
func (feed) Follow(offsets.TopicChooser) {}

func (f feed) Take() offsets.Step {
	select {
	case events := <-f.events:
		return offsets.Step{At: time.Now().UTC(), Events: events}
	default:
		return offsets.Step{At: time.Now().UTC(), Events: []offsets.Event{{Kind: offsets.KindTick}}}
	}
}

func newLoop(t *testing.T) (*Loop, *[]notifiers.Message) {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: A, expr: lag > 1, for: 3s}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	sent := new([]notifiers.Message)
	send := func(m notifiers.Message) {
		if m.Group != "" {
			*sent = append(*sent, m)
		}
	}
	routing := policy.Routing{Receivers: []string{"pager"}}
	return New(Config{Engine: engine.Config{Cluster: "c", Rules: ruleSet}, Routing: routing, Send: send}), sent
}

func TestALiveRunAndItsEventsAloneSendTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live, sent := newLoop(t)
		f := feed{arrived: make(chan struct{}), events: make(chan []offsets.Event, 1)}
		began := time.Now()
		ctx, stop := context.WithCancel(t.Context())
		var steps []offsets.Step
		served := make(chan error)
		go func() {
			served <- live.Serve(ctx, f, func(step offsets.Step) error {
				steps = append(steps, step)
				return nil
			})
		}()

		time.Sleep(500 * time.Millisecond)
		f.events <- []offsets.Event{
			{Kind: offsets.KindCommit, Group: "g", Topic: "t"},
			{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 9, Stable: 9}}},
			{Kind: offsets.KindReady},
		}
		f.arrived <- struct{}{}
		time.Sleep(5 * time.Hour)
		var firing int
		if err := live.Query(ctx, func(e *engine.Engine) { firing = e.Stats().Firing }); err != nil || firing != 2 {
			t.Errorf("%d firing, %v", firing, err)
		}
		stop()
		if err := errors.Join(<-served, live.Query(t.Context(), nil)); err.Error() != ErrStopped.Error() {
			t.Errorf("after stopping: %v", err)
		}

		if len(*sent) != 2 || (*sent)[0].At.Sub(began) != 4*time.Second || (*sent)[1].Reason != notifiers.Reminder {
			t.Fatalf("sent %+v", *sent)
		}
		replay, replayed := newLoop(t)
		replay.Step(steps[slices.IndexFunc(steps, func(s offsets.Step) bool { return len(s.Events) > 1 })])
		replay.Step(steps[len(steps)-1])
		if !reflect.DeepEqual(sent, replayed) {
			t.Errorf("without its ticks it sends %+v", *replayed)
		}
	})
}
