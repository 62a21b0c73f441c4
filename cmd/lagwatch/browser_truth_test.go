package main

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/engine/sim"
	"lagwatch/internal/api/query"
	"lagwatch/internal/config/access"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
)

func TestTheDashboardSaysOnlyWhatIsSo(t *testing.T) {
	s := newStage(t, 10*time.Minute, "prod")
	billing := s.add("prod", "pay-billing", "orders")
	for i := range 15 {
		s.add("prod", fmt.Sprint("app-", i), fmt.Sprint("events-", i))
	}
	s.run(6 * time.Minute)

	s.lookFor(fault{"an owner that has no group is not all clear", func(b browser) {
		b.open(s.url + "/#/alerts?owner=team=paymnets")
		b.sees("main", "No group has team=paymnets")
		b.holds(`!document.querySelector("main .good")`)
		b.open(s.url + "/#/alerts?owner=team=payments")
		b.sees("#wrong", "all clear", "team=payments")
	}}, fault{"a silence on a topic does not cover its groups", func(b browser) {
		b.open(s.url + "/#/silences?matchers=topic=orders")
		b.sees("#reach", "pay-billing", "RetentionClosingIn", "can still page", "ConsumerStalled")
		b.lacks("#reach", "It covers")
		b.open(s.url + "/#/silences?matchers=team=payments")
		b.sees("#reach", "It covers 1 group")
		b.lacks("#reach", "can still page")
	}}, fault{"no built-in alert has a partition", func(b browser) {
		b.open(s.url + "/#/silences?matchers=partition=0")
		b.sees("#reach", "matches nothing")
	}}, fault{"the word of one silence goes with the next preview", func(b browser) {
		b.open(s.url + "/#/silences?matchers=group=app-1")
		b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", "a deploy"+kb.Enter))
		b.sees("#added", "Silenced")
		b.do(chromedp.SendKeys("[name=matchers]", kb.End+"2"))
		b.sees("#reach", "app-12")
		b.lacks("#added", "Silenced")
	}}, fault{"the end of a selection is no outage", func(b browser) {
		b.open(s.url)
		b.run(`window.said = ""; new MutationObserver(() => { said += outdated.textContent }).observe(outdated, {subtree: true, childList: true, characterData: true});
			getSelection().selectAllChildren(document.querySelector("#wrong")); window.selectedAt = Date.now()`)
		b.holds(`Date.now() - selectedAt > 5500`)
		b.run(`getSelection().removeAllRanges()`)
		b.awaitRefresh()
		b.holds(`said.includes("paused") && !said.includes("does not answer")`)
	}}, fault{"a changed password is no outage", func(b browser) {
		b.open(s.url)
		s.refuse(http.MethodGet, http.StatusUnauthorized, "Unauthorized")
		b.sees("#outdated", "out of date")
		b.sees("#notices", "password")
		b.lacks("body", "does not answer")
	}}, fault{"a list that is cut says so", func(b browser) {
		b.open(s.url + "/#/rules?scope=partition&expr=lag>=0")
		b.sees("#tried", "True for 64", "the worst 50")
	}}, fault{"a team's mistake is on Rules", func(b browser) {
		mistake := &yamldoc.Problem{Position: yamldoc.Position{File: "payments.yaml", Line: 7, Column: 11}, Message: `there is no signal "lagg"`}
		s.Clusters.SetTeams([]query.Team{{Name: "payments", File: "payments.yaml", InForce: true, Problems: []*yamldoc.Problem{mistake}}}, access.Policy{})
		defer s.Clusters.SetTeams(nil, access.Policy{})
		b.open(s.url + "/#/rules")
		b.sees("main", "payments.yaml:7:11", "lagg")
	}}, fault{"partial looks partial", func(b browser) {
		billing.Partitions[3].Silent = true
		s.run(25 * time.Second)
		b.open(s.url + "/#/group?cluster=prod&group=pay-billing")
		b.sees("main .row", "partial")
		b.sees("main", "1 of its 4 partitions cannot be read")
		b.sees(".cards", "Total lag\n≥", "≥ 30/s")
		b.open(s.url + "/#/?owner=team=payments")
		b.sees("#wrong", "not all is known")
		b.sees("#groups", "partial", "≥ 30/s")
	}}, fault{"so does its alert", func(b browser) {
		s.stall(billing)
		b.open(s.url + "/#/alerts?owner=team=payments")
		b.sees(".trouble", "producers write 30/s", "1 of its 4 partitions cannot be read")
	}})
}

func TestTheDashboardCountsAlikeOnEachPage(t *testing.T) {
	s := newStage(t, 20*time.Minute, "prod")
	slow := s.add("prod", "search-slow", "queries")
	stalled := []*sim.Group{s.add("prod", "search-index", "pages")}
	for i := range 4 {
		stalled = append(stalled, s.add("prod", fmt.Sprint("pay-", i), fmt.Sprint("payments-", i)))
	}
	s.run(6 * time.Minute)
	for _, p := range slow.Partitions { // it is paged for first, and yet is the least behind in the end
		p.Consume = 7
	}
	s.run(5 * time.Minute)
	s.stall(stalled...)
	s.run(3 * time.Minute)

	s.lookFor(fault{"the cards' worst groups are the list's", func(b browser) {
		b.open(s.url)
		b.holds(`String([...document.querySelectorAll(".trouble h2 a")].map((a) => a.hash)) ===
			String([...document.querySelectorAll("#groups tbody tr a[href*='#/group']")].slice(0, 3).map((a) => a.hash))`)
	}}, fault{"a filter stays", func(b browser) {
		b.open(s.url + "/#/?owner=team=payments")
		b.followMatch("1 more incident")
		b.holds(`document.querySelectorAll(".trouble").length === 4`)
		b.lacks("main .stack", "search-")
	}}, fault{"a failing receiver is no incident", func(b browser) {
		s.sendTo(map[string]error{"pager": nil, "chat": &notifiers.Error{Class: notifiers.NeedsOperator, Text: "HTTP 403"}})
		s.run(time.Second)
		awaitPage(b.t, s.url+"/api/v1/alerts", "LagwatchReceiverFailing")
		b.open(s.url + "/#/incidents")
		b.holds(`document.querySelectorAll("main tbody tr").length === 6`)
		b.open(s.url)
		b.sees("#wrong", "3 more incidents", "1 other alert")
	}})
}
