package dispatch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/objective"
	"lagwatch/engine/rulebook"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers"
	"lagwatch/notifiers/pagerduty"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/slack"
	"lagwatch/offsets"
)

// These pinned stores are of format 1. They must never be made again.
//
// In the cluster shop, the team pay owns shop-pay, whose warning has become critical. Slack has refused the edit of its first message.
// Its objective has changed from 10 s to 20 s. The group shop-gone is no longer found. The second store is that of a replica.
const (
	storeWithOwners = "testdata/format1-owners.db.gz"
	storeWithCopy   = "testdata/format1-copy.db.gz"
)

var ownersNoon = time.Date(2027, 1, 2, 12, 36, 0, 0, time.UTC)

func TestOwnersAndFormerObjectivesOfFormat1OpenWhole(t *testing.T) {
	d := openPinned(t, storeWithOwners, New)
	if habits := d.savedOf("shop").habits; habits["shop-pay"].Team != "pay" || habits["shop-gone"].UnseenSince == 0 {
		t.Errorf("%+v", habits)
	}
	if !slices.ContainsFunc(d.settings.Silences, func(s silence.Silence) bool { return s.Team == "pay" }) {
		t.Errorf("%+v", d.settings.Silences)
	}

	former := rulebook.Override{Objective: objective.Target{Within: 10 * time.Second, Share: 0.99}}
	loop, err := d.NewLoop(engine.Config{Cluster: "shop", Overrides: []rulebook.Override{former}})
	must(t, err)
	loop.Engine().Step(offsets.Step{At: ownersNoon, Events: []offsets.Event{
		{Kind: offsets.KindReady}, {Kind: offsets.KindCommit, Group: "shop-pay", Topic: "shop-t1"},
		{Kind: offsets.KindWatermarks, Topic: "shop-t1", Watermarks: []offsets.Watermark{{}}},
	}})
	e := loop.Engine()
	if standing, hasOne := view.StandingOf(e, e.Cluster.Groups["shop-pay"], ownersNoon.Add(-time.Hour), ownersNoon); !hasOne || standing.Missed != 15 {
		t.Errorf("%+v", standing)
	}
}

func TestARiseOfFormat1IsClosedEverywhere(t *testing.T) {
	d := openPinned(t, storeWithOwners, New)
	loop, err := d.NewLoop(engine.Config{Cluster: "shop"})
	must(t, err)
	closing := notifiers.Message{Cluster: "shop", Group: "shop-pay", Reason: notifiers.Closed, Alerts: loop.Engine().Firing("shop-pay")}
	for i := range closing.Alerts {
		closing.Alerts[i].State = alerting.StateResolved
	}
	if edit := d.Notes("chat").All()[notifiers.Subject{Cluster: "shop", Group: "shop-pay"}.Note("edit/1.1")]; edit == nil {
		t.Error("no edit waits")
	}

	requests := make(chan string, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.URL.Path + r.FormValue("ts")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"ok":true,"channel":"C1","ts":"2.1"}`)
	}))
	defer service.Close()
	bot, err := slack.NewBot(slack.BotConfig{Token: "xoxb-1", Channel: "#kafka", APIURL: service.URL}, d.Notes("chat"))
	must(t, err)
	pager, err := pagerduty.New(strings.Repeat("k", 32), service.URL+"/resolve", nil, d.Notes("pager"))
	must(t, err)
	must(t, bot.Notify(t.Context(), notifiers.NoGate{}, closing))
	must(t, pager.Notify(t.Context(), notifiers.NoGate{}, closing))

	var got []string
	for len(requests) > 0 {
		got = append(got, <-requests)
	}
	if want := "/chat.update1.2 /chat.update1.1 /chat.postMessage /resolve /resolve"; strings.Join(got, " ") != want {
		t.Errorf("the services got %q", got)
	}
}

func TestAReplicasCopyOfFormat1OpensWhole(t *testing.T) {
	kinds := map[string]int{}
	for key := range openPinned(t, storeWithCopy, NewReplica).TakeCopies("shop") {
		kinds[key.Kind]++
	}
	if got := fmt.Sprint(kinds); got != "map[group:1 incident:1 note:4 silence:2 topic:1]" {
		t.Error(got)
	}
}
