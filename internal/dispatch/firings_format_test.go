package dispatch

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/store"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/policy"
)

// This pinned store is of format 1, with firings, related groups and an earlier incident. It must never be made again.
//
// In the cluster prod, billing had a critical alert for five minutes, whose closing the receiver "pager" has refused. It now has the warning W,
// which comes from the group upstream and has 30 related groups. Meanwhile WFlap has fired ten times for a minute.
const storeWithFirings = "testdata/format1-firings.db.gz"

// openBilling gives a function that takes billing's book to some minute, with a transition such as "+C" or "-W".
func openBilling(t *testing.T, dir string) (*process, func(minute int, change string)) {
	log, p := slog.New(slog.DiscardHandler), &process{world: newWorld(t, 1)}
	disk, state, err := store.OpenFile(dir)
	must(t, err)
	p.Dispatcher, err = New(store.New(disk, log), state, "", log)
	must(t, err)
	routes := []policy.Route{{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pager"}}, {Receivers: []string{"chat"}}}
	receivers := map[string]notifiers.Receiver{"chat": {Notifier: p}, "pager": {Notifier: p}}
	must(t, p.Configure(policy.Routing{Receivers: []string{"chat", "pager"}, Routes: routes}, receivers, nil))
	p.loop, err = p.NewLoop(engine.Config{Cluster: "prod"})
	must(t, err)

	link := &alerting.Link{Origin: "group upstream"}
	for i := range 30 {
		link.Related = append(link.Related, fmt.Sprint("app-", 10+i))
	}
	return p, func(minute int, change string) {
		at := formatDawn.Add(time.Duration(minute) * time.Minute)
		a := notifiertest.Alert("billing", change[1:], alerting.StateFiring)
		a.ActiveAt, a.FiredAt, a.Diagnosis = at.Add(-time.Minute), at, alerting.Diagnosis{Cause: "stalled", Link: link}
		transition := alerting.Transition{Kind: alerting.Fired, Alert: a}
		if change[0] == '-' {
			transition.Kind, transition.Alert.State = alerting.Resolved, alerting.StateResolved
		}
		p.loop.Use(func(b *incident.Book) { b.Step(at, []alerting.Transition{transition}) })
		synctest.Wait()
	}
}

func TestAStoreOfFormat1WithFiringsOpensWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if *makeFormat != "" {
			makeFirings(t)
			return
		}
		p, play := openBilling(t, unzipStore(t, storeWithFirings))
		s := p.OpenIncidents()[0]
		if s.OriginGroup != "upstream" || len(s.Related) != 20 || !s.RelatedTruncated {
			t.Errorf("%+v", s)
		}
		now := formatDawn.Add(time.Hour)
		if got := fmt.Sprint(s.RuleSharesIn(formatDawn, now, now)); got != "map[W:{3000 21} WFlap:{600 20}]" || len(s.Firings["WFlap"]) != 8 {
			t.Errorf("%s, from %+v", got, s.Firings)
		}
		if p.Receivers()["pager"].LastError != "it answered 400" {
			t.Errorf("%+v", p.Receivers())
		}

		play(60, "-W")
		must(t, p.Close())
		closing := p.heard["pager billing"][0]
		if closing.Incident() == s.ID || closing.Lasted != 5*time.Minute || !closing.FirstOnset.Equal(formatDawn.Add(-time.Minute)) {
			t.Errorf("%+v", closing)
		}
	})
}

func makeFirings(t *testing.T) {
	dir := t.TempDir()
	p, play := openBilling(t, dir)
	play(0, "+C")
	p.change(func() {
		p.world.failing["pager"] = &notifiers.Error{Class: notifiers.Rejected, Text: "it answered 400"}
	})
	play(5, "-C")
	play(10, "+W")
	for i := range 10 {
		play(12+3*i, "+WFlap")
		play(13+3*i, "-WFlap")
		play(14+3*i, "-INone") // which only lets time pass
	}
	time.Sleep(2 * time.Second) // for the watchdog
	must(t, p.Close())
	zipStore(t, dir)
}

func TestAnIncidentWithoutFiringsChargesEachRuleWithAllOfIt(t *testing.T) {
	found, err := timeline.OpenLog(folderWithPast+"/incidents", 0, 0, slog.New(slog.DiscardHandler)).Find("20261229-044338-8b6b7793")
	must(t, err)
	end := pastHour.Add(time.Hour)
	shares := found[0].RuleSharesIn(pastHour.Add(45*time.Minute), end, end)
	if got := fmt.Sprint(shares); got != "map[ConsumerStalled:{346 4} ObjectiveBurningFast:{346 4}]" {
		t.Error(got)
	}

	d := openPinned(t, folderWithPast+"/state.db.gz", New)
	_, err = d.NewLoop(engine.Config{Cluster: "shop"})
	must(t, err)
	for _, s := range d.OpenIncidents() {
		if !slices.Equal(slices.Sorted(maps.Keys(s.Firings)), slices.Sorted(maps.Keys(s.Rules))) {
			t.Errorf("one that is still open has %+v", s)
		}
	}
}
