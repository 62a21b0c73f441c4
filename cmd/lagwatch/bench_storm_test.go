package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
)

// A limitedPager takes 120 events in any minute, as PagerDuty does.
type limitedPager struct {
	mu     sync.Mutex
	taken  []time.Time
	bodies []string
}

func (p *limitedPager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.taken); n >= 120 && time.Since(p.taken[n-120]) < time.Minute {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	p.taken, p.bodies = append(p.taken, time.Now()), append(p.bodies, string(body))
}

// heard gives when it first took an event with some text, or the zero time, and how many events it has taken.
func (p *limitedPager) heard(text string) (at time.Time, events int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.bodies, func(body string) bool { return strings.Contains(body, text) }); i >= 0 {
		at = p.taken[i]
	}
	return at, len(p.taken)
}

// watchMemory keeps the most kilobytes that a process has had which the kernel could not take back, as it can those of mapped files.
func watchMemory(b *testing.B, pid int) (peak *atomic.Int64) {
	peak = new(atomic.Int64)
	go func() {
		for ; b.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, rest, _ := strings.Cut(string(status), "RssAnon:")
			var kilobytes int64
			_, _ = fmt.Sscan(rest, &kilobytes)
			peak.Store(max(peak.Load(), kilobytes))
		}
	}()
	return peak
}

// BenchmarkStorm stalls every group at once, and then sends a page that has nothing to do with that. It needs Linux.
func BenchmarkStorm(b *testing.B) {
	cluster, l := startLoad(b)
	pagerDuty, paced := &limitedPager{}, &limitedPager{}
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		b.Cleanup(server.Close)
		return server.URL
	}
	anything := serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	dir, addr := b.TempDir(), kafkatest.FreeAddr(b)
	config := writeFile(b, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
overrides: [{match: {group: "group-.*"}, commit_interval: 5s}]
receivers:
  - {name: pagerduty, pagerduty: {routing_key: %s, url: %q}}
  - {name: paced, webhook: {url: %q, per_minute: 110}}
  - {name: chat, slack: {webhook_url: %[4]q}}
  - {name: hook, webhook: {url: %[4]q}}`, strings.Repeat("k", 32), serve(pagerDuty), serve(paced), anything))
	run := lagwatch("run", "--brokers", cluster.Addr(1), "--listen", addr, "--data-dir", filepath.Join(dir, "data"), "--config", config, "--pprof",
		"--rules", writeFile(b, filepath.Join(dir, "probe.yaml"), "rules: [{alert: Probe, match: {group: probe-0}, expr: lag >= 1000}]"))
	background(b, run)
	peak := watchMemory(b, run.Process.Pid)
	awaitPage(b, "http://"+addr+"/readyz", "ready")
	for range 4 {
		l.round(b, 5*time.Second)
	}

	await := func(p *limitedPager, text string) time.Time {
		for began := time.Now(); time.Since(began) < 3*time.Minute; time.Sleep(time.Second) {
			must(b, l.produce(b))
			if at, _ := p.heard(text); !at.IsZero() {
				return at
			}
		}
		b.Fatalf("no page with %q", text)
		return time.Time{}
	}
	firstFiredAt := await(paced, "group-")
	b.ReportMetric(await(pagerDuty, "together").Sub(firstFiredAt).Seconds(), "storm-page-s")

	sent := time.Now()
	l.clients[0].Commit("probe-0", "probe", 0, 0)
	b.ReportMetric(await(pagerDuty, "probe-0").Sub(sent).Seconds(), "pagerduty-s")
	b.ReportMetric(await(paced, "probe-0").Sub(sent).Seconds(), "paced-webhook-s")
	for range 90 {
		time.Sleep(time.Second)
		must(b, l.produce(b))
	}
	awaitPage(b, "http://"+addr+"/metrics", fmt.Sprintf(`status="firing"} %d`, *benchGroups+1))

	_, events := pagerDuty.heard("")
	_, withFiles := usage(b, run.Process.Pid)
	b.ReportMetric(float64(events), "pagerduty-events")
	b.ReportMetric(float64(peak.Load())/1024, "peak-MB")
	b.ReportMetric(withFiles, "with-mapped-files-MB")
	b.ReportMetric(0, "ns/op")
}
