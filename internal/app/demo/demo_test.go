package demo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

func recordedSteps(t *testing.T) (times []time.Time, events []int) {
	reader, err := recording.NewReader("demo", bytes.NewReader(Recording))
	for err == nil {
		var step offsets.Step
		step, err = reader.Next()
		if err == nil {
			times = append(times, step.At)
			events = append(events, len(step.Events))
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatalf("the recording cannot be read to its end: %v", err)
	}
	return times, events
}

func TestTheFeedIsFastUpToTheWorstMomentAndThenKeepsRealTime(t *testing.T) {
	times, events := recordedSteps(t)
	synctest.Test(t, func(t *testing.T) {
		const speed = 60
		start := time.Now()
		present := start.Add(worstMoment / speed)
		feed, err := Play(t.Context(), speed)
		if err != nil || feed.Header.Cluster != "shop" {
			t.Fatalf("the feed is %+v, %v", feed, err)
		}

		var step offsets.Step
		for i, recordedAt := range times {
			<-feed.Arrived()
			step = feed.Take()
			into := recordedAt.Sub(times[0].Truncate(time.Second))
			if !step.At.Equal(present.Add(into-worstMoment)) || len(step.Events) != events[i] {
				t.Fatalf("step %d, from %s into the recording, is at %s with %d events", i, into, step.At, len(step.Events))
			}
			due := start.Add(min(into, worstMoment)/speed + max(0, into-worstMoment))
			if late := time.Since(due); late.Abs() > time.Microsecond {
				t.Fatalf("step %d comes %s late", i, late)
			}
		}
		if !step.At.After(present) {
			t.Error("the recording ends before its worst moment")
		}

		time.Sleep(time.Hour)
		if after := feed.Take(); !after.At.Equal(step.At) || len(after.Events) > 0 {
			t.Errorf("an hour after its end at %s, the feed gives %+v", step.At, after)
		}
	})
}

func TestAFeedStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		feed, err := Play(ctx, 1)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		stop()
		synctest.Wait()
		waiting := feed.Take()
		time.Sleep(time.Minute)
		if next := feed.Take(); !next.At.Equal(waiting.At) || len(next.Events) > 0 {
			t.Errorf("after it was stopped, the feed gives %+v", next)
		}
	})
}
