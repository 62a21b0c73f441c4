package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/kafkatest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page of the dashboard in this folder")

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser fails the test on any exception or breach of the content policy.
func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		kafkatest.Lacks(t, "Chromium")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	t.Cleanup(cancel)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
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

// follow presses Enter on a link, as someone without a mouse does.
func (b browser) follow(text string) {
	b.t.Helper()
	focus := fmt.Sprintf(`[...document.links].find((a) => a.textContent === %q).focus()`, text)
	b.do(chromedp.Evaluate[chromedp.Void](focus), chromedp.KeyEvent(kb.Enter))
}

// fits holds a page to a desktop's width and to a phone's.
func (b browser) fits(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width int64
		theme string
	}{{390, "dark"}, {1280, "light"}} {
		b.do(chromedp.EmulateViewport(screen.width, 800), chromedp.Evaluate[chromedp.Void](
			fmt.Sprintf(`while (document.documentElement.dataset.theme !== %q) document.querySelector("#theme").click()`, screen.theme)))
		_, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("document.documentElement.scrollWidth <= innerWidth",
			chromedp.WithPollingTimeout(20*time.Second)))
		if err != nil {
			b.t.Errorf("%s scrolls sideways at %d pixels: %v", name, screen.width, err)
		}
		if *screenshots != "" {
			time.Sleep(time.Second) // for the charts to be drawn again
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.theme+".png"), picture, 0o600))
		}
	}
}

// startDemo waits until all its incidents are open.
func startDemo(t *testing.T, args ...string) string {
	t.Helper()
	addr := kafkatest.FreeAddr(t)
	background(t, lagwatch(append([]string{"demo", "--listen", addr, "--external-url", "http://" + addr + "/kafka/lag"}, args...)...))
	awaitPage(t, "http://"+addr+"/api/v1/receivers", `"reason":"new alerts added"`)
	return addr
}

func TestFromTheOverviewToAStuckPartitionAndItsSilence(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a browser")
	}
	const markup = "<img src=x onerror=alert(1)>"
	site := "http://" + startDemo(t) + "/kafka/lag"
	b := newBrowser(t) // second, so that it is closed first
	b.do(chromedp.Navigate(site))
	b.sees("main", "14 groups, worst first", "stuck partition", "rebalance loop", "from group parcel-checker")
	b.sees("#notices", "recording")
	b.fits("overview")

	b.follow("parcel-tracker")
	b.sees("main", "Linked to other groups", "Traffic on parcel_routed fell")
	b.fits("linked")
	b.follow("parcel-checker")
	b.sees("main h1", "parcel-checker")
	b.follow("Groups")
	b.sees("main", "14 groups, worst first")
	b.do(chromedp.SendKeys("[name=search]", "order-"))
	b.sees("main", "1 group, worst first")

	b.follow("order-processor")
	b.sees("main", "Cause: stuck partition", "offset 2893", "Total lag", "Changes of membership")
	b.sees("tr.worst", "payment_success 4", "order-processor-2")
	b.fits("group")

	b.follow("Silence")
	b.sees("main", "There are no silences")
	b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", markup+kb.Enter))
	b.sees("tbody", `group="order-processor"`, markup)
	b.fits("silences")
	b.do(chromedp.NavigateBack())
	b.sees("main .row", "order-processor", "silenced")

	b.follow("Alerts")
	b.sees("main", "PartitionLagging", "silenced", "terminal")
	b.fits("alerts")

	b.follow("Rules")
	b.sees("main", "ConsumerStalled")
	b.do(chromedp.SendKeys("[name=expr]", `cause == "hot_partition"`+kb.Enter))
	b.sees("#tried", "True for 1,", "click-counter")
	b.fits("rules")
	b.do(chromedp.Navigate(site + "/#/rules?expr=lagg>1"))
	b.sees("#tried", `"lag"`)

	b.follow("Health")
	b.sees("main", "shop", "terminal")
	b.fits("health")
}
