package dispatch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/slack"
)

// This pinned store is of format 1, with links, shared Slack threads and an alert of log scope. It must never be made again.
//
// In the cluster shop, price-cache2 and catalog-export2 have stopped at one record, and share the thread 1.000006
// of the receiver "chat". The topic orders-dlq2 has dead letters.
const storeWithLinks = "testdata/format1-links.db.gz"

func TestAStoreOfFormat1WithLinksOpensWhole(t *testing.T) {
	d := openPinned(t, storeWithLinks, New)
	loop, err := d.NewLoop(engine.Config{Cluster: "shop"})
	must(t, err)

	if firing := loop.Engine().Firing("__log:orders-dlq2"); len(firing) != 1 || firing[0].Labels["topic"] != "orders-dlq2" {
		t.Errorf("the topic's alerts are %+v", firing)
	}
	a := loop.Engine().Firing("price-cache2")[0]
	link := a.Diagnosis.Link
	if link == nil || link.Origin != "topic price_changed2" || !slices.Equal(link.Related, []string{"catalog-export2"}) || link.Began.IsZero() {
		t.Fatalf("the link is %+v", link)
	}

	requests := make(chan string, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.FormValue("ts") + " " + r.FormValue("blocks")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"ok":true,"channel":"C1","ts":"2.1"}`)
	}))
	defer service.Close()
	bot, err := slack.NewBot(slack.BotConfig{Token: "xoxb-solo", Channel: "#kafka", APIURL: service.URL}, d.Notes("chat"))
	must(t, err)
	reminder := notifiers.Message{Cluster: "shop", Group: a.Group(), At: a.FiredAt, Reason: notifiers.Reminder, Alerts: []alerting.Alert{a}}
	must(t, bot.Notify(t.Context(), notifiers.NoGate{}, reminder))
	if edit := <-requests; !strings.HasPrefix(edit, "1.000006 ") || !strings.Contains(edit, "catalog-export2: stuck_partition") {
		t.Errorf("Slack was first sent %s", edit)
	}
}
