package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/engine/sim"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
)

// storePast files closed incidents of the groups old-0 and on, one every six hours, the newest first.
func (s *stage) storePast(count int, change func(int, *incident.Summary)) {
	var notes incident.Notes
	for i := range count {
		opened := s.now.Add(-time.Duration(i+1) * 6 * time.Hour).UTC()
		past := incident.Summary{
			ID: opened.Format("20060102-150405-00000000"), Cluster: "prod", Group: fmt.Sprint("old-", i), Summary: fmt.Sprintf("ConsumerStalled: old-%d.", i),
			OnsetAt: opened, OpenedAt: opened, ClosedAt: new(opened.Add(time.Hour)), UpdatedAt: opened.Add(time.Hour),
			Resolution: "recovered", Severity: "critical", Cause: "stalled",
		}
		change(i, &past)
		notes.Summaries = append(notes.Summaries, past)
	}
	s.Dispatcher.Archive().Incidents.Add(notes)
}

func TestEverythingCanBeToldApartAndReached(t *testing.T) {
	s := newStage(t, 25*time.Minute, "prod", "staging")
	billings := []*sim.Group{s.add("prod", "billing", "orders"), s.add("staging", "billing", "orders")}
	others := []*sim.Group{s.add("prod", "mailer", "mails"), s.add("prod", "indexer", "pages"), s.add("prod", "packer", "parcels")}
	first, second := s.add("prod", "first-stage", "raw"), s.add("prod", "second-stage", "cooked")
	s.run(8 * time.Minute)

	// The first stage hangs, so that the second gets nothing, and then floods it.
	feedSecond := func(rate float64) {
		for _, p := range second.Partitions {
			p.Produce, p.Consume = rate, 11
		}
	}
	first.Paused = true
	feedSecond(0)
	s.run(4 * time.Minute)
	first.Paused = false
	feedSecond(30)
	s.run(2 * time.Minute)
	feedSecond(10)
	s.stall(append(billings, others...)...)
	s.storePast(350, func(i int, past *incident.Summary) {
		if i == 1 {
			past.Origin = "host 192.0.2.99"
		}
	})

	s.lookFor(fault{"cards name their cluster", func(b browser) {
		b.open(s.url + "/#/alerts")
		b.sees(`.trouble[data-key*=staging]`, "billing", "staging")
	}}, fault{"messages name their cluster", func(b browser) {
		b.open(s.url + "/#/health")
		b.sees(`[data-key*="Recent messages"]`, "billing", "staging")
	}}, fault{"Try names the cluster", func(b browser) {
		b.open(s.url + "/#/rules?expr=behind>60s")
		b.sees("#tried", "billing", "prod", "staging")
	}}, fault{"a preview names the cluster", func(b browser) {
		b.open(s.url + "/#/silences?matchers=group=billing")
		b.sees("#reach", "billing in prod", "billing in staging")
	}}, fault{"an origin lists the groups that it affected", func(b browser) {
		b.open(s.url + "/#/group?cluster=prod&group=first-stage")
		b.sees("main", "Groups that it has affected", "second-stage")
	}}, fault{"an incident leads to its origin", func(b browser) {
		b.open(s.url + "/#/group?cluster=prod&group=second-stage")
		b.follow("Timeline")
		b.follow("group first-stage")
		b.sees("main h1", "first-stage")
		b.open(s.url + "/#/incidents")
		b.follow("ConsumerStalled: old-1.")
		b.follow("host 192.0.2.99")
		b.sees("main", "old-1.", "1 incident")
	}}, fault{"the oldest incident is on the last page", func(b browser) {
		b.open(s.url + "/#/incidents")
		b.choose("from", "90d")
		b.sees("main", "1 to 50 of 357")
		for range 7 {
			b.follow("Next")
		}
		b.sees("main", "old-349.")
	}}, fault{"incidents are found by name and by date", func(b browser) {
		b.open(s.url + "/#/incidents?from=90d")
		b.holds(`document.querySelector("[name=search]")`)
		b.do(chromedp.SendKeys("[name=search]", "OLD-333"))
		b.sees("main", "old-333.", "1 incident")
		b.open(s.url + "/#/incidents")
		day := s.now.Add(-80 * 24 * time.Hour)
		b.choose("from", "other")
		b.choose("since", day.Add(-24*time.Hour).Format("2006-01-02T15:04"))
		b.choose("until", day.Add(24*time.Hour).Format("2006-01-02T15:04"))
		b.sees("main", "old-320.")
		b.lacks("main", "old-300.")
	}}, fault{"each row has its acknowledgement and its host", func(b browser) {
		for _, open := range s.Dispatcher.OpenIncidents() {
			if open.Group == "packer" {
				s.Dispatcher.Acknowledge(open.ID, "the night shift", nil)
			}
		}
		b.open(s.url)
		b.sees("#groups tr[data-key*=packer]", "acknowledged by the night shift", "192.0.2.1")
	}}, fault{"a group is found by its host, its client and its topic", func(b browser) {
		for search, want := range map[string]string{"192.0.2.2": "7 groups", "mails-worker-1": "client MAILS-worker-1", "parcels": "topic parcels"} {
			b.open(s.url)
			b.do(chromedp.SendKeys("[name=search]", search+kb.Enter))
			b.sees("#groups", want)
		}
	}}, fault{"each failing receiver is named", func(b browser) {
		answers := map[string]error{"pager": nil}
		for i := range 5 {
			answers[fmt.Sprint("chat-", i)] = &notifiers.Error{Class: notifiers.NeedsOperator, Text: fmt.Sprint("HTTP 40", i)}
		}
		s.sendTo(answers)
		s.run(time.Second)
		b.open(s.url + "/#/alerts")
		for i := range 5 {
			b.sees(".trouble.warning", fmt.Sprint("cannot deliver to chat-", i))
		}
	}}, fault{"the runbook's links lead somewhere", func(b browser) {
		b.do(chromedp.Navigate(s.url + "/runbook"))
		b.holds(`[...document.links].every((a) => a.origin !== location.origin || (a.hash ? document.getElementById(a.hash.slice(1)) : a.pathname === "/"))`)
	}})
}
