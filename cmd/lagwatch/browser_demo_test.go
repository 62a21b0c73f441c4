package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/kafka/kafkatest"
)

// startDemo waits until all its incidents are open.
func startDemo(t *testing.T, args ...string) string {
	t.Helper()
	addr := kafkatest.FreeAddr(t)
	background(t, lagwatch(append([]string{"demo", "--listen", addr, "--external-url", "http://" + addr + "/kafka/lag"}, args...)...))
	awaitPage(t, "http://"+addr+"/api/v1/receivers", `"reason":"new alerts added"`)
	awaitPage(t, "http://"+addr+"/api/v1/receivers", "stalled together")
	return addr
}

// demoSite gives the address of a demo's dashboard.
func demoSite(t *testing.T) string {
	t.Helper()
	kafkatest.Need(t, kafkatest.Chromium)
	return "http://" + startDemo(t) + "/kafka/lag"
}

func TestFromTheOverviewToAStuckPartitionAndItsSilence(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	site := demoSite(t)
	b := newBrowser(t) // second, so that it is closed first
	b.open(strings.TrimSpace(output(t, lagwatch("dashboard", "--server", site))))
	b.holds(`!location.href.includes("token")`)
	b.sees("main", "29 groups, worst first", "stuck partition", "rebalance loop", "from group parcel-checker")
	b.sees("#wrong", "since", zone, "Cause: ", "Next step.", "more incidents")
	b.sees("#notices", "recording")
	b.fits("overview")

	b.follow("parcel-tracker")
	b.sees("main", "Linked to other groups", "Traffic on parcel_routed fell")
	b.fits("linked")
	b.follow("group parcel-checker")
	b.sees("main h1", "parcel-checker")
	b.sees("main", "Groups that it has affected", "parcel-tracker")
	b.fits("origin")
	b.follow("Groups")
	b.follow("Show the groups")
	b.sees("main", "Storm of 12 groups", "Look first for", "12 incidents", "tax-reporter")
	b.fits("storm")
	b.follow("Groups")
	b.follow("recommender")
	b.follow("Timeline")
	b.sees("main", "In the same trouble. price-publisher, route-planner")
	b.fits("shared-incident")
	b.follow("Open the group")
	b.follow("host 192.0.2.221")
	b.sees("#groups", "3 groups, worst first", "price-publisher")
	b.follow("Groups")
	b.sees("main", "29 groups, worst first")
	b.do(chromedp.SendKeys("[name=search]", "Stuck part"))
	b.sees("#groups", "1 group, worst first")

	b.follow("order-processor")
	b.sees(".trouble", "Cause: stuck partition", "The worst is payment_success partition 4", "offset 2893", "delivered to terminal")
	b.sees(".cards", "Total lag", "on payment_success partition 4", "Changes of membership")
	b.sees("tr.worst:first-child", "payment_success 4", "order-processor-2")
	b.fits("group")

	b.follow("Silence")
	b.sees("main", "There are no silences", "It covers 1 group")
	b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", markup+kb.Enter))
	b.sees("tbody", `group="order-processor"`, markup)
	b.fits("silences")
	b.do(chromedp.NavigateBack())
	b.sees("main .row", "order-processor", "silenced")

	b.follow("Timeline")
	b.sees(".timeline", "It began to fall behind", "Delivered to terminal", "on call silenced it", markup, zone)
	b.do(chromedp.Click("[data-acknowledge]"), chromedp.SendKeys("dialog input", kb.Enter))
	b.sees(".timeline", "on call acknowledged it")
	b.sees(".trouble", "on call acknowledged it at")
	b.fits("incident")

	b.follow("Incidents")
	b.sees("main", "acknowledged by on call", "hot partition")
	b.fits("incidents")
	b.follow("Report")
	b.sees("main", "Incidents by cause", "stuck partition", "ConsumerStalled", "ConsumerStorm")
	b.fits("report")
	b.follow("Groups")
	b.followMatch("more incidents")
	b.sees("main", "PartitionLagging", "silenced", "terminal")
	b.fits("alerts")

	b.follow("Rules")
	b.sees("main", "ConsumerStalled")
	b.do(chromedp.SendKeys("[name=expr]", `cause == "hot_partition"`+kb.Enter))
	b.sees("#tried", "True for 1,", "click-counter")
	b.fits("rules")
	b.open(site + "/#/rules?expr=lagg>1")
	b.sees("#tried", `"lag"`)

	b.follow("Health")
	b.sees("main", "shop", "terminal")
	b.fits("health")
	b.do(chromedp.Navigate(site + "/runbook"))
	b.holds(`document.querySelector("#stuck_partition")`)
	b.do(chromedp.EmulateViewport(390, 800))
	b.holds(nothingScrollsSideways)
}

func TestEachGroupsPageNamesOneWorstPartition(t *testing.T) {
	site := demoSite(t)
	b := newBrowser(t)
	b.open(site + "/#/?status=firing")
	groups, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[...document.querySelectorAll("#groups tbody a")].map((a) => a.href)`))
	if err != nil || len(groups) < 5 {
		t.Fatalf("the firing groups are %q: %v", groups, err)
	}
	for _, page := range groups {
		b.open(page)
		named, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[
			document.querySelector(".trouble").innerText.match(/The worst is (\S+) partition (\d+)/),
			document.querySelector(".cards").innerText.match(/on (\S+) partition (\d+)/),
			document.querySelector("tr.worst")?.innerText.match(/(\S+) (\d+)/),
		].map((found) => found?.slice(1).join(" ") ?? "none")`))
		if err != nil || named[0] != named[1] || named[0] != named[2] {
			t.Errorf("%s names as its worst %s: %v", page, strings.Join(named, ", and "), err)
		}
	}
}

func TestARefreshLosesNoClickAndNoFocus(t *testing.T) {
	const link = `#groups a[href$="group=order-processor"]`
	site := demoSite(t)
	b := newBrowser(t)
	b.open(site)
	b.run(`window.link = document.querySelector('` + link + `'); window.link.focus()`)
	b.run(`window.healthy = () => [...document.querySelectorAll("#groups tr:has(.good) a")].map((a) => a.textContent)`)
	b.awaitRefresh()
	b.holds(`window.link.isConnected && document.activeElement === window.link`)
	b.holds(`healthy().length > 3 && String(healthy()) === String(healthy().sort())`)

	x, y := b.middleOf(link)
	b.do(chromedp.MouseEvent("mousePressed", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.awaitRefresh()
	b.do(chromedp.MouseEvent("mouseReleased", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.sees("main h1", "order-processor")

	b.run(`window.rule = document.querySelector("details:not([open])"); window.rule.open = true`)
	b.awaitRefresh()
	b.holds(`window.rule.isConnected && window.rule.open`)
}
