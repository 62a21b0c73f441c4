package dispatch

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// This pinned store is of format 1, with a storm and with cursors that know their addresses. It must never be made again.
//
// In the cluster shop, whose id is "id", twelve groups lag. The receiver "pager" has heard of their storm, and has a note of it.
// The receiver "hook" has been down throughout. Another group is silenced, by its cluster and its name.
const storeWithStorm = "testdata/format1-storm.db.gz"

// A shop is a process whose groups all have the same lag.
type shop struct {
	*process
	at time.Time
}

func openStormyShop(t *testing.T, dir, cluster, pager string, at time.Time) *shop {
	log, s := slog.New(slog.DiscardHandler), &shop{process: &process{world: newWorld(t, 1)}, at: at}
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	s.Dispatcher, err = New(store.New(disk, log), state, "", log)
	must(t, err)
	must(t, s.Configure(policy.Routing{Receivers: []string{pager, "hook"}}, map[string]notifiers.Receiver{
		pager:  {Notifier: s.process, Traits: notifiers.Traits{Address: "1", HearsStorms: true}},
		"hook": {Notifier: s.process, Traits: notifiers.Traits{Address: "2"}},
	}, nil))
	must(t, s.Recognise(cluster, []string{"kafka-1:9092"}, "id", nil))
	s.NoteName(cluster, []string{"kafka-1:9092"}, "id")
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: Lag, expr: lag > 0, severity: critical}]"), measure.Catalogue)
	must(t, err)
	s.loop, err = s.NewLoop(engine.Config{Cluster: cluster, Rules: ruleSet})
	must(t, err)
	return s
}

// lag lets half a minute pass.
func (s *shop) lag(lag int64) {
	events := []offsets.Event{{Kind: offsets.KindReady}, {Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 1, Stable: 1}}}}
	for i := range 12 {
		events = append(events, offsets.Event{Kind: offsets.KindCommit, Group: fmt.Sprint("app-", i), Topic: "t", Offset: 1 - lag})
	}
	for range 30 {
		s.at = s.at.Add(time.Second)
		s.loop.Step(offsets.Step{At: s.at, Events: events})
		synctest.Wait()
	}
}

func TestAStoreOfFormat1WithAStormOpensWholeUnderOtherNames(t *testing.T) {
	storm := notifiers.Subject{Cluster: "shop", Group: alerting.StormPrefix + "0"}
	synctest.Test(t, func(t *testing.T) {
		if *makeFormat != "" {
			makeStorm(t, storm)
			return
		}
		s := openStormyShop(t, unzipStore(t, storeWithStorm), "production", "oncall", formatDawn.Add(time.Hour))
		s.lag(1)
		storm.Cluster = "production"
		isSilenced := len(s.Silences().Muting(map[string]string{"cluster": "production", "group": "search"}, formatDawn)) == 1
		if open := s.OpenIncidents(); len(open) != 13 || !isSilenced || string(s.Notes("oncall").Get(storm.Note("thread"))) != "1" {
			t.Errorf("%d incidents are open; the silences are %v, and the notes %s", len(open), s.Silences(), s.Notes("oncall").All())
		}

		s.lag(0)
		must(t, s.Close())
		heard := s.heard["oncall "+storm.Group]
		if len(heard) != 1 || heard[0].Firing() || heard[0].GroupKey() != `{receiver="pager"}:{cluster="shop", group="__storm:0"}` || len(s.heard) != 13 {
			t.Errorf("of %d subjects, the pager has heard %+v", len(s.heard), heard)
		}
		if reasons := s.reasons("hook", "app-7"); reasons[0] != notifiers.Opened || reasons[len(reasons)-1] != notifiers.Closed {
			t.Errorf("the webhook has heard %q", reasons)
		}
	})
}

func makeStorm(t *testing.T, storm notifiers.Subject) {
	dir := t.TempDir()
	s := openStormyShop(t, dir, "shop", "pager", formatDawn)
	s.world.failing["hook"] = errors.New("connection refused")
	s.lag(1)
	s.Notes("pager").Set(storm.Note("thread"), []byte("1"))
	matchers, err := silence.ParseMatchers("cluster=shop", "group=search")
	must(t, err)
	_, err = s.AddSilence(silence.Silence{Matchers: matchers, StartsAt: formatDawn, EndsAt: formatDawn.Add(24 * time.Hour), Author: "ops", Reason: "a replay"})
	must(t, err)
	must(t, s.Close())
	zipStore(t, dir)
}
