package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/api/query"
)

func TestAPageIsCalledNormalOnTheDashboardAndTheCommandLine(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	site := demoSite(t)
	says := func(want []string, args ...string) string {
		t.Helper()
		got := output(t, lagwatch(append(args, "--server", site)...))
		for _, part := range want {
			if !strings.Contains(strings.Join(strings.Fields(got), " "), part) {
				t.Errorf("%q lacks %q:\n%s", args, part, got)
			}
		}
		return got
	}
	b := newBrowser(t)
	b.open(strings.TrimSpace(says(nil, "dashboard")))
	b.open(site + "/#/group?cluster=shop&group=order-processor")
	b.do(chromedp.Click(".trouble [data-accept]"))
	b.sees("dialog", "Why it is normal")
	b.do(chromedp.KeyEvent(markup + kb.Enter))
	b.sees("dialog", "Your name")
	b.do(chromedp.KeyEvent("on call" + kb.Enter))
	b.sees("dialog", "on call said that this is normal for order-processor", "it has until")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("[data-key*='Called normal']", "waiting", "On payment_success", "on call", markup)
	b.sees("[data-key*='What is normal']", "on call said on")
	b.holds(`!document.querySelector("dialog, [data-accept]")`)
	b.fits("called-normal")
	says([]string{"order-processor waiting on call", markup, "On payment_success"}, "normal", "list")
	says([]string{"on call said on"}, "explain", "order-processor")

	b.follow("its incident")
	b.sees(".timeline", "on call said that this is normal", markup)
	b.do(chromedp.Click("[data-undo]"))
	b.sees("dialog", "Your name")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("dialog", "on call undid")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees(".trouble", "This is normal")
	b.leave()
	says([]string{"Nothing has been called normal"}, "normal", "list")

	var added query.Accepted
	must(t, json.Unmarshal([]byte(says(nil, "normal", "add", "order-processor", "--reason", "red\x1b[31m", "--output", "json")), &added))
	says([]string{"has said so already"}, "normal", "add", added.Acceptance.Incident)
	says([]string{`red\x1b[31m`}, "normal", "list", "--group", "order-processor")
	says([]string{"lead undid " + added.Acceptance.ID}, "normal", "undo", added.Acceptance.ID, "--author", "lead")
}
