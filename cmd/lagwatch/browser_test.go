package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/kafka/kafkatest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page of the dashboard in this folder")

const (
	// remoteName leads to 127.0.0.1, but the browser treats it as any other site.
	remoteName = "ops.example"
	// zone is how the browser names its time zone.
	zone = "GMT+5:30"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser fails the test on any exception or breach of the content policy.
func newBrowser(t *testing.T) browser {
	path := kafkatest.Need(t, kafkatest.Chromium)
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true), chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", "MAP "+remoteName+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Env("TZ=Asia/Kolkata"))
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	var reading sync.WaitGroup
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for m, err := range messages {
			if err == nil && !strings.Contains(m.String(), "Failed to load resource") {
				t.Errorf("console: %s", m)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// sees waits for an element that has all the texts.
func (b browser) sees(selector string, texts ...string) {
	b.t.Helper()
	kafkatest.Eventually(b.t, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
		for _, text := range texts {
			if !strings.Contains(got, text) {
				return fmt.Errorf("%s lacks %q (%w): %s", selector, text, err, got)
			}
		}
		return nil
	})
}

// holds waits until a JavaScript expression is true.
func (b browser) holds(expression string) {
	b.t.Helper()
	kafkatest.Eventually(b.t, func() error {
		if isTrue, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); !isTrue {
			return fmt.Errorf("%s is false (%w)", expression, err)
		}
		return nil
	})
}

// lacks waits until an element does not have a text.
func (b browser) lacks(selector, text string) {
	b.t.Helper()
	b.holds(fmt.Sprintf("!document.querySelector(%q).innerText.includes(%q)", selector, text))
}

func (b browser) run(script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](script))
}

// open loads a page afresh, even if only its fragment differs.
func (b browser) open(url string) {
	b.t.Helper()
	b.leave()
	b.do(chromedp.Navigate(url))
	b.sees("#updated", "As of")
}

// leave closes the page, which would otherwise log an error when its server stops.
func (b browser) leave() {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"))
}

// awaitRefresh waits until the page has been drawn again.
func (b browser) awaitRefresh() {
	b.t.Helper()
	b.run(`window.before = document.querySelector("#updated").textContent`)
	b.holds(`document.querySelector("#updated").textContent !== window.before`)
}

// choose picks an option of a select, or a date.
func (b browser) choose(name, value string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`document.querySelector("[name=%s]")?.checkVisibility()`, name))
	b.run(fmt.Sprintf(`{ const select = document.querySelector("[name=%s]"); select.value = %q;
		for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, {bubbles: true})) }`, name, value))
}

// middleOf scrolls to an element, and gives the point at its centre.
func (b browser) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	point, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(`{ const e = document.querySelector(%q);
		e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }`, selector)))
	must(b.t, err)
	return point[0], point[1]
}

// follow presses Enter on a link, as someone without a mouse does. It waits until the next page is drawn,
// since the last one may have the same texts.
func (b browser) follow(text string) {
	b.t.Helper()
	b.followMatch("^" + regexp.QuoteMeta(text) + "$")
}

func (b browser) followMatch(pattern string) {
	b.t.Helper()
	link := fmt.Sprintf(`[...document.links].find((a) => new RegExp(%q).test(a.textContent) && a.checkVisibility({visibilityProperty: true}))`, pattern)
	b.holds(link)
	b.run(`window.hasLeft = false; addEventListener("hashchange", () => { window.hasLeft = true }, {once: true})`)
	b.run(link + ".focus()")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.holds(`window.hasLeft && !document.querySelector("main.blank")`)
}

// nothingScrollsSideways is true if the page and each of its tables are no wider than their room.
const nothingScrollsSideways = `[document.documentElement, ...document.querySelectorAll(".scroll")].every((e) => e.scrollWidth <= e.clientWidth)`

// fits holds a page to a desktop's width and to a phone's.
func (b browser) fits(name string) {
	b.t.Helper()
	type screen struct {
		width int64
		theme string
	}
	screens := []screen{{390, "dark"}, {1280, "light"}}
	if *screenshots != "" {
		screens = append([]screen{{390, "light"}, {1280, "dark"}}, screens...)
	}
	for _, screen := range screens {
		b.do(chromedp.EmulateViewport(screen.width, 800), chromedp.Evaluate[chromedp.Void](
			fmt.Sprintf(`while (document.documentElement.dataset.theme !== %q) document.querySelector("#theme").click()`, screen.theme)))
		_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](nothingScrollsSideways,
			chromedp.WithPollingTimeout(20*time.Second)))
		if err != nil {
			b.t.Errorf("%s scrolls sideways at %d pixels: %v", name, screen.width, err)
		}
		if *screenshots != "" {
			time.Sleep(time.Second) // for the charts to be drawn again
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, screen.width, screen.theme)), picture, 0o600))
		}
	}
}
