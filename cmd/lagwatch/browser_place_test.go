package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/notifiers/silence"
)

// isOnScreen is true if the top of an element is within the window.
func isOnScreen(element string) string {
	return fmt.Sprintf(`((top) => top >= 0 && top < innerHeight - 20)(%s?.getBoundingClientRect().top)`, element)
}

// chartSpan scrolls to the first chart, and gives two points of it, each as a share of its width.
func (b browser) chartSpan(from, to float64) (left, right, y float64) {
	b.t.Helper()
	middle, y := b.middleOf(".u-over")
	width, err := chromedp.Run(b.ctx, chromedp.Evaluate[float64](`document.querySelector(".u-over").clientWidth`))
	must(b.t, err)
	return middle + (from-0.5)*width, middle + (to-0.5)*width, y
}

func (b browser) dragOverChart(from, to float64) {
	b.t.Helper()
	left, right, y := b.chartSpan(from, to)
	held := func(p *input.DispatchMouseEventParams) { p.Buttons = 1 }
	b.do(chromedp.MouseEvent("mouseMoved", left, y), chromedp.MouseEvent("mousePressed", left, y, chromedp.ButtonLeft, held),
		chromedp.MouseEvent("mouseMoved", right, y, chromedp.ButtonLeft, held), chromedp.MouseEvent("mouseReleased", right, y, chromedp.ButtonLeft))
}

func TestTheDashboardKeepsTheUsersPlaceAndInput(t *testing.T) {
	s := newStage(t, 12*time.Minute, "prod")
	billing, mailer, packer := s.add("prod", "billing", "orders"), s.add("prod", "mailer", "mails"), s.add("prod", "packer", "parcels")
	for i := range 90 {
		s.add("prod", fmt.Sprintf("app-%02d", i), fmt.Sprint("events-", i))
	}
	s.run(8 * time.Minute)
	s.stall(billing, mailer, packer)
	billingPage := s.url + "/#/group?cluster=prod&group=billing"

	s.lookFor(fault{"a name that is refused can be put right", func(b browser) {
		b.open(billingPage)
		b.do(chromedp.Click("[data-acknowledge]"), chromedp.SendKeys("dialog input", strings.Repeat("x", 300)+kb.Enter))
		b.sees("dialog", "256")
		b.holds(`document.querySelector("dialog input")?.value.length === 300`)
		b.run(`document.querySelector("dialog input").value = "on call"`)
		b.do(chromedp.KeyEvent(kb.Enter))
		b.sees(".trouble", "on call acknowledged it")
	}}, fault{"a name can be given with a shared password", func(b browser) {
		s.ChecksPasswords = func() bool { return true }
		s.answerInstead.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			r.SetBasicAuth("ops", "shared")
			return false
		}))
		b.open(s.url + "/#/group?cluster=prod&group=mailer")
		b.do(chromedp.Click("[data-acknowledge]"))
		b.holds(`document.querySelector("dialog input")`)
		b.do(chromedp.KeyEvent("the day shift" + kb.Enter))
		b.sees(".trouble", "the day shift, signed in as ops acknowledged it")
	}}, fault{"Next shows the next rows", func(b browser) {
		b.do(chromedp.EmulateViewport(1280, 500))
		defer b.do(chromedp.EmulateViewport(1280, 800))
		b.open(s.url)
		b.follow("Next")
		b.holds(isOnScreen(`document.querySelector("#groups tbody tr")`))
	}}, fault{"Back returns to the same row", func(b browser) {
		b.open(s.url)
		b.follow("app-40")
		b.do(chromedp.NavigateBack())
		b.holds(isOnScreen(`document.querySelector("#groups tr[data-key*=app-40]")`))
	}}, fault{"Back undoes one filter, and a search as a whole", func(b browser) {
		b.open(s.url)
		b.choose("status", "ok")
		b.do(chromedp.SendKeys("[name=search]", "app-1"))
		b.sees("#groups", "10 groups")
		b.run(`history.back()`)
		b.holds(`location.hash === "#/?status=ok"`)
		b.sees("#groups", "90 groups")
		b.run(`history.back()`)
		b.sees("#groups", "93 groups")
	}}, fault{"Back undoes a zoom", func(b browser) {
		b.open(billingPage)
		b.dragOverChart(0.3, 0.7)
		b.holds(`location.hash.includes("&to=")`)
		b.run(`history.back()`)
		b.holds(`location.hash.endsWith("group=billing")`)
		b.holds(`document.querySelector("[name=from]").value === ""`)
	}}, fault{"a zoom to the right edge goes on to now", func(b browser) {
		b.open(billingPage + "&from=7d")
		b.dragOverChart(0.5, 1.02)
		b.holds(`/from=\d{4}/.test(location.hash) && !location.hash.includes("to=")`)
	}}, fault{"a zoom into the last hour is as fine as that hour", func(b browser) {
		b.open(billingPage)
		b.dragOverChart(0.3, 0.7)
		b.holds(`location.hash.includes("&to=")`)
		b.sees("main", "The most in each 20s")
	}}, fault{"a bad period costs only the period", func(b browser) {
		for page, want := range map[string]string{"group?cluster=prod&group=billing&": "Partitions", "incidents?": "mailer", "report?": "3 incidents"} {
			b.leave()
			b.do(chromedp.Navigate(s.url + "/#/" + page + "from=yesterday"))
			b.sees("#notices", `from is "yesterday"`)
			b.sees("main", want)
		}
	}}, fault{"a name alone is no matcher, and no fault of JSON", func(b browser) {
		b.open(s.url + "/#/silences?matchers=billing")
		b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", "a deploy"+kb.Enter))
		b.sees("#added", "group=billing")
		b.lacks("main", "JSON")
	}}, fault{"a refusal of Expire is on screen", func(b browser) {
		for i := range 30 {
			matchers, _ := silence.ParseMatchers(fmt.Sprintf("group=app-%02d", i))
			_, err := s.Dispatcher.AddSilence(silence.Silence{Matchers: matchers, StartsAt: s.now, EndsAt: s.now.Add(time.Hour), Author: "a", Reason: "r"})
			must(b.t, err)
		}
		s.refuse(http.MethodDelete, http.StatusForbidden, `{"error": "that silence is not yours"}`)
		b.open(s.url + "/#/silences")
		b.do(chromedp.Click("[data-expire]"))
		b.holds(isOnScreen(`[...document.querySelectorAll("p")].find((p) => p.textContent.includes("not yours"))`))
	}})
}

// brokenWords lists the words of up to 20 characters that run over two lines, though they have no place for a break.
const brokenWords = `(() => {
	const broken = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), range = new Range();
	while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/(?<!\w)\w{2,20}(?!\w)/g)) {
		range.setStart(texts.currentNode, word.index);
		range.setEnd(texts.currentNode, word.index + word[0].length);
		if (range.getClientRects().length > 1) broken.push(word[0]);
	}
	return broken;
})()`

func TestAPhoneShowsAllThatADesktopDoes(t *testing.T) {
	s := newStage(t, 12*time.Minute, "prod")
	long := "pay-" + strings.Repeat("reconciliation_", 12)
	groups := []string{"notificationsender", long}
	short, lengthy := s.add("prod", groups[0], "customernotices"), s.add("prod", long, strings.Repeat("settlement_", 15))
	s.run(8 * time.Minute)
	s.stall(short, lengthy)

	var faults []fault
	for _, page := range []string{
		"", "?owner=team=" + long, "group?cluster=prod&group=" + groups[0], "group?cluster=prod&group=" + long, "alerts", "incidents", "report",
		"silences?matchers=team=payments", "rules?expr=lag>0", "health",
	} {
		faults = append(faults, fault{page[:min(len(page), 40)], func(b browser) {
			const shown = `[...document.querySelectorAll("main :is(td:not(:empty), p, svg, a, button, input, select)")].filter((e) => e.checkVisibility()).length`
			b.do(chromedp.EmulateViewport(1280, 800))
			b.open(s.url + "/#/" + page)
			b.run(`window.onDesktop = ` + shown)
			b.do(chromedp.EmulateViewport(390, 800))
			b.holds(shown + ` >= onDesktop`)
			b.holds(nothingScrollsSideways)
			if broken, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](brokenWords)); len(broken) > 0 || err != nil {
				b.t.Errorf("these words are broken: %q (%v)", broken, err)
			}
		}})
	}
	s.lookFor(append(faults, fault{"a finger zooms", func(b browser) {
		b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateTouch))
		b.open(s.url + "/#/group?cluster=prod&group=" + groups[0])
		left, right, y := b.chartSpan(0.3, 0.8)
		for _, touch := range []input.DispatchTouchEventParams{
			{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: left, Y: y}}},
			{Type: "touchMove", TouchPoints: []*input.TouchPoint{{X: right, Y: y}}},
			{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
		} {
			_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
			must(b.t, err)
		}
		b.holds(`location.hash.includes("&to=")`)
	}})...)
}
