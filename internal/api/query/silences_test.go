package query

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/terminal"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A steppedLoop is a real loop that the test drives, while every other goroutine waits.
type steppedLoop struct{ *pipeline.Loop }

func (l steppedLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	read(l.Engine())
	return nil
}

// setLag gives the group "billing" a lag, and lets a few seconds of scripted time pass.
func (l steppedLoop) setLag(lag int64) {
	synctest.Wait()
	l.Step(offsets.Step{At: time.Now().UTC(), Events: []offsets.Event{
		{Kind: offsets.KindCommit, Group: "billing", Topic: "t", Offset: 100 - lag},
		{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 100, Stable: 100}}},
		{Kind: offsets.KindReady},
	}})
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

func watchCluster(t *testing.T, s *Set, name string) steppedLoop {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Lag, expr: lag > 0}]"), measure.Catalogue)
	must(t, err)
	loop, err := s.Dispatcher.NewLoop(engine.Config{Cluster: name, Rules: ruleSet})
	must(t, err)
	s.Watch(name, steppedLoop{loop}, Source{})
	return steppedLoop{loop}
}

func TestASilenceEndsOnlyWhenItsGroupsHaveCaughtUpInEveryCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		d, err := dispatch.New(store.New(nil, log), nil, "", log)
		must(t, err)
		defer d.Close()
		pager := map[string]notifiers.Receiver{"pager": {Notifier: terminal.New(io.Discard, false)}}
		must(t, d.Configure(policy.Routing{Receivers: []string{"pager"}}, pager, nil))

		var billing silence.Matcher
		must(t, billing.UnmarshalText([]byte("group=billing")))
		_, err = d.AddSilence(silence.Silence{
			Matchers:      []silence.Matcher{billing},
			StartsAt:      time.Now(),
			EndsAt:        time.Now().Add(time.Hour),
			UntilCaughtUp: true,
			Author:        "ops",
			Reason:        "a replay",
		})
		must(t, err)

		set := NewSet(Config{Expected: 2, Dispatcher: d})
		east := watchCluster(t, set, "east")
		west := watchCluster(t, set, "west")
		go set.EndCaughtUpSilences(t.Context())

		east.setLag(10)
		west.setLag(10)
		east.setLag(0)
		if len(d.CaughtUpSilences()) != 1 || len(d.Silences()) != 1 {
			t.Fatalf("while west still lags, %q have caught up, and the silences are %v", d.CaughtUpSilences(), d.Silences())
		}
		west.setLag(0)
		if len(d.Silences()) != 0 {
			t.Errorf("after both have caught up, the silences are %v", d.Silences())
		}
		if sent := d.Receivers()["pager"].Sent; sent != 0 {
			t.Errorf("%d messages got past the silence", sent)
		}
	})
}
