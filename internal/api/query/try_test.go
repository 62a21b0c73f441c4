package query

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/offsets"
)

// A countingLoop notes each visit of a question.
type countingLoop struct {
	*engine.Engine
	afterVisit func()
}

func (l countingLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	read(l.Engine)
	l.afterVisit()
	return nil
}

func TestATrialVisitsTheLoopBrieflyAndEndsWithItsClient(t *testing.T) {
	const groups = 10_000
	e := engine.New(engine.Config{Cluster: "c"})
	events := []offsets.Event{{Kind: offsets.KindReady}, {Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: groups}}}}
	for i := range int64(groups) {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprint("g", i), Topic: "t", Offset: i})
	}
	e.Step(offsets.Step{At: time.Now(), Events: events})

	visits := 0
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	afterVisit := func() { visits++ }
	s := NewSet(Config{Expected: 1})
	s.Watch("c", countingLoop{e, func() { afterVisit() }}, Source{})

	trial, err := tryExpression.Ask(ctx, s, trialQuery{expr: `lag > 10 && group matches "7$"`})
	if err != nil || trial.True != 999 || trial.False != groups-999 || trial.Matches[0].Group != "g7" || len(trial.Matches) != 50 || visits < 5 {
		t.Errorf("after %d visits: %d true, %d false; %v", visits, trial.True, trial.False, err)
	}

	visits = 0
	afterVisit = func() {
		visits++
		leave()
	}
	if _, err := tryExpression.Ask(ctx, s, trialQuery{expr: "lag > 10"}); !errors.Is(err, context.Canceled) || visits != 1 {
		t.Errorf("after its client left, it made %d visits; %v", visits-1, err)
	}
}
