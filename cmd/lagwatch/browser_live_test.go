package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"lagwatch/internal/kafka/kafkatest"
)

// A liveSite is a lagwatch on a real broker, with two receivers: chat works, and pager answers 403 until it is mended.
type liveSite struct {
	kafka  *kafkatest.Cluster
	client *kafkatest.Client
	dir    string
	listen string
	url    string
	config string // its text

	pagerIsMended atomic.Bool
	run           *exec.Cmd
	stop          func() (string, error)
}

const siteToken = "t0ken"

const siteRules = `
rules:
  - {alert: Behind, match: {group: billing|search}, expr: lag > 5, severity: critical, keep_firing_for: 1h}
  - {alert: FarBehind, match: {group: billing}, expr: lag > 50, severity: critical}
  - {alert: Swamped, match: {group: app-.*}, expr: lag > 100, severity: critical}`

func newLiveSite(t *testing.T) *liveSite {
	s := &liveSite{kafka: kafkatest.Start(t, 1), dir: t.TempDir(), listen: kafkatest.FreeAddr(t)}
	s.client = s.kafka.Client(t)
	s.url = "http://" + s.listen
	receivers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pager" && !s.pagerIsMended.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(receivers.Close)

	s.client.CreateTopic("orders", 1)
	s.client.Write("orders", 0, 10)
	for i := range 58 {
		s.client.Commit(fmt.Sprintf("app-%02d", i), "orders", 0, 10)
	}
	s.client.Commit("billing", "orders", 0, 10)
	s.client.Commit("search", "orders", 0, 10)
	writeFile(t, filepath.Join(s.dir, "rules.yaml"), siteRules)
	s.config = fmt.Sprintf(`
clusters: [{name: prod, brokers: %q, poll: 500ms}]
rules: [rules.yaml]
no_builtin_rules: true
overrides: [{match: {group: billing}, labels: {team: payments}, objective: {within: 1m, share: 99%%}}]
receivers: [{name: pager, webhook: {url: %[2]s/pager}}, {name: chat, webhook: {url: %[2]s/chat}}]
listen: %s
api_token: %s
data_dir: state
`, s.kafka.Addr(1), receivers.URL, s.listen, siteToken)
	s.writeConfig(t, "")
	return s
}

func (s *liveSite) writeConfig(t *testing.T, more string) {
	writeFile(t, filepath.Join(s.dir, "lagwatch.yaml"), s.config+more)
}

// start takes the test that is to stop the process in the end.
func (s *liveSite) start(t *testing.T) {
	s.run = lagwatch("run", "--config", filepath.Join(s.dir, "lagwatch.yaml"))
	s.stop = background(t, s.run)
	awaitPage(t, s.url+"/healthz", "ok")
}

func (s *liveSite) restart(t *testing.T) {
	_, err := s.stop()
	must(t, err)
	s.start(t)
}

// fitsEverywhere visits every page.
func (s *liveSite) fitsEverywhere(b browser, state string) {
	for _, page := range []string{"", "group?cluster=prod&group=billing", "alerts", "incidents", "report", "silences", "rules", "health"} {
		name, _, _ := strings.Cut(page, "?")
		b.open(s.url + "/#/" + page)
		b.fits(state + "-" + name)
	}
}

// The parts share a broker and a story, so each begins where the last ended.
func TestTheDashboardOnARealBroker(t *testing.T) {
	s := newLiveSite(t)
	s.start(t)
	awaitPage(t, s.url+"/readyz", "ready")
	b := newBrowser(t)
	for _, part := range []func(*testing.T, browser){
		s.findsThings,
		s.saysWhenItIsStale,
		s.saysWhatWasDelivered,
		s.helpsToSilence,
		s.worksBehindNginx,
		s.keepsThePeriodInTheLink,
		s.foldsAStorm,
		s.saysWhatItCannotSee,
	} {
		part(t, b)
	}
}

func (s *liveSite) findsThings(_ *testing.T, b browser) {
	b.open(s.url + "/#/?page=99")
	b.sees("#wrong", "all clear")
	b.sees("#groups", "51 to 60 of", "search", "Previous")
	b.follow("Previous")
	b.sees("#groups", "1 to 50 of", "app-00")
	b.open(s.url + "/#/group?cluster=prod&group=nobody")
	b.sees("main", `has no group "nobody"`)
	s.fitsEverywhere(b, "healthy")
}

func (s *liveSite) saysWhenItIsStale(t *testing.T, b browser) {
	b.open(s.url)
	b.sees("#updated", zone)
	b.run(`getSelection().selectAllChildren(document.querySelector("#wrong"))`)
	b.sees("#outdated", "paused while text is selected", zone)
	s.writeConfig(t, "metrics: {partitions: true}")
	b.sees("#notices", "wait for a restart: metrics")
	b.holds(`String(getSelection()).includes("all clear")`)
	b.run(`getSelection().removeAllRanges()`)
	s.writeConfig(t, "")
	b.lacks("#notices", "restart")
	b.lacks("#outdated", "paused")

	// A request to a paused process fails only after 20 s, and the page must not wait for that.
	b.run(`window.failures = 0; console.error = () => window.failures++`)
	must(t, s.run.Process.Signal(syscall.SIGSTOP))
	resume := func() { _ = s.run.Process.Signal(syscall.SIGCONT) }
	defer resume()
	b.sees("#outdated", "lagwatch does not answer", "out of date", zone)
	b.holds(`window.failures === 0 && document.querySelector("main.stale")`)
	resume()
	b.lacks("#outdated", "out of date")
	awaitPage(t, s.url+"/api/v1/groups", `!"status":"blind"`)
}

func (s *liveSite) saysWhatWasDelivered(t *testing.T, b browser) {
	const billing, search = `.trouble[data-key*=billing]`, `.trouble[data-key*=search]`
	s.client.Write("orders", 0, 10)
	b.open(s.url + "/#/alerts")
	for _, card := range []string{billing, search} {
		b.sees(card, "✓ delivered to chat at", zone, "not delivered to pager, and will be tried again: HTTP 403")
	}
	b.sees("main", "lagwatch cannot deliver to pager")
	b.sees("#notices", "not reaching pager")
	s.client.Write("orders", 0, 50)
	b.sees(billing+" tbody tr:last-child", "FarBehind", "not yet sent to chat: it will be in the next message",
		"not delivered to pager, and will be tried again: HTTP 403")
	b.follow("Health")
	b.sees("main", "Messages that wait", "failing", "HTTP 403")
	s.fitsEverywhere(b, "firing")

	b.leave()
	s.pagerIsMended.Store(true)
	s.restart(t)
	b.open(s.url + "/#/alerts")
	b.sees(search, "✓ delivered to chat at", "✓ delivered to pager at") // chat's was before the restart

	s.client.Commit("search", "orders", 0, 70)
	b.sees(search+".recovering", "recovering")
	b.lacks(search, "critical")
	b.open(s.url + "/#/?status=firing")
	b.sees("#groups tbody tr:first-child", "billing", "critical")
	b.sees("#groups tbody tr:last-child", "search", "recovering")
}

func (s *liveSite) helpsToSilence(t *testing.T, b browser) {
	const rows = `document.querySelectorAll("[data-key*='In force'] tbody tr").length`
	b.open(s.url + "/#/silences")
	b.holds(`document.querySelector("[name=for]").value === "1h"`)
	b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", "a deploy"),
		chromedp.SendKeys("[name=matchers]", "group=bill"+kb.Enter))
	b.sees("#reach", "matches nothing")
	b.sees("#added", "Nothing was silenced")
	b.do(chromedp.SendKeys("[name=matchers]", "ing"))
	b.sees("#reach", "It matches 2 alerts now", "FarBehind: billing", "It covers 1 group")

	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("dialog", "needs lagwatch's API token")
	b.do(chromedp.KeyEvent("wrong" + kb.Enter))
	b.sees("dialog", "That token is wrong")
	b.fits("token")
	b.do(chromedp.SendKeys("[name=token]", siteToken+kb.Enter))
	b.sees("#added", "Silenced")

	b.do(chromedp.SendKeys("[name=reason]", "clicked twice"))
	x, y := b.middleOf("form button.primary")
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.sees("tbody", "clicked twice")
	b.awaitRefresh()
	b.holds(rows + " === 2")

	// With the form filled in and no token at hand, Enter after Expire must expire that silence, and add none.
	b.do(chromedp.SendKeys("[name=reason]", "must not be added"))
	b.run(`sessionStorage.clear(); document.querySelector("[data-expire]").focus()`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("dialog", "API token")
	b.do(chromedp.KeyEvent(siteToken + kb.Enter))
	b.sees("#expired", "has ended")
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Enter))
	b.awaitRefresh()
	b.holds(rows + " === 1")
	b.sees("tbody", "clicked twice")

	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	out, err := lagwatch("silence", "add", "group=serach", "--for", "1h", "--starts", tomorrow, "--reason", "maintenance",
		"--server", s.listen, "--api-token", siteToken).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "It matches nothing") {
		t.Errorf("a silence of nothing: %v\n%s", err, out)
	}
	b.sees("[data-key*='Starting later']", "maintenance")
	b.lacks("[data-key*='In force']", "maintenance")
}

// startNginx serves the manual's config over TLS, and a bare proxy_pass over HTTP.
func startNginx(t *testing.T, upstream, tlsAddr, plainAddr string) {
	path := kafkatest.Need(t, kafkatest.Nginx)
	manual, err := os.ReadFile("../../docs/deploy/nginx.conf")
	must(t, err)
	dir, pem := t.TempDir(), kafkatest.NewAuthority(t).Issue(remoteName)
	withTLS := strings.NewReplacer("listen 443", "listen "+tlsAddr, "127.0.0.1:9740", upstream,
		"/etc/nginx/ops.example.crt", pem, "/etc/nginx/ops.example.key", pem).Replace(string(manual))
	config := writeFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(`
daemon off; master_process off; pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c; uwsgi_temp_path d; scgi_temp_path e;
  %s
  server { listen %s; location /lagwatch/ { proxy_pass http://%s/; } }
}`, withTLS, plainAddr, upstream))
	background(t, exec.Command(path, "-p", dir, "-c", config, "-e", "stderr"))
	awaitPage(t, "http://"+plainAddr+"/lagwatch/readyz", "ready")
}

func (s *liveSite) worksBehindNginx(t *testing.T, b browser) {
	for _, token := range []string{siteToken, ""} {
		listen, tlsAddr, plainAddr := kafkatest.FreeAddr(t), kafkatest.FreeAddr(t), kafkatest.FreeAddr(t)
		remote := func(addr string) string { return strings.Replace(addr, "127.0.0.1", remoteName, 1) + "/lagwatch" }
		stop := background(t, lagwatch("run", "--brokers", s.kafka.Addr(1), "--listen", listen, "--data-dir", t.TempDir(),
			"--external-url", "https://"+remote(tlsAddr), "--api-token", token))
		startNginx(t, listen, tlsAddr, plainAddr)

		for _, site := range []string{"https://" + remote(tlsAddr), "http://" + remote(plainAddr)} {
			b.open(site + "/#/silences?matchers=group=billing")
			b.do(chromedp.SendKeys("[name=author]", "on call"), chromedp.SendKeys("[name=reason]", site+kb.Enter))
			typed := token
			if token == "" {
				typed = strings.TrimSpace(output(t, lagwatch("dashboard", "--server", listen)))
			}
			b.do(chromedp.SendKeys("[name=token]", typed+kb.Enter))
			b.sees("tbody", site)
		}

		// Through a bare proxy_pass, a program looks just like a local one.
		add := []string{"silence", "add", "group=billing", "--for", "1h", "--reason", "a test", "--server"}
		if out, err := lagwatch(append(add, "http://"+plainAddr+"/lagwatch")...).CombinedOutput(); !strings.Contains(string(out), "token") {
			t.Errorf("a change through the proxy needed no token: %v\n%s", err, out)
		}
		output(t, lagwatch(append(add, listen, "--api-token", token)...))
		b.leave()
		_, err := stop()
		must(t, err)
	}
}

func (s *liveSite) keepsThePeriodInTheLink(_ *testing.T, b browser) {
	b.open(s.url + "/#/group?cluster=prod&group=billing")
	b.sees("main", "99% within 1m", "Incidents of the last 7 days")
	b.choose("from", "35d")
	b.sees("main", "The most in each 15m", "Incidents in this period")
	b.holds(`location.hash.endsWith("from=35d")`)
	b.do(chromedp.Reload())
	b.sees("main", "The most in each 15m")
	b.holds(`document.querySelector("[name=from]").value === "35d"`)
	b.fits("period")

	b.dragOverChart(0.5, 0.65)
	b.holds(`location.hash.includes("&to=")`)
	b.sees("main", "No incident is recorded for this period")

	b.open(s.url + "/#/report?from=28d&owner=team=payments")
	b.sees("main", "1 incident.", "billing", "99% within 1m", "FarBehind")
	b.open(s.url + "/#/incident?cluster=prod&group=search&at=" + time.Now().UTC().Format(time.RFC3339))
	b.sees("main", "Incident of search", "Delivered to chat", "Not delivered to pager (first notification), and will be tried again")
	b.holds(`location.hash.startsWith("#/incident?id=")`)
}

func (s *liveSite) foldsAStorm(_ *testing.T, b browser) {
	s.client.Write("orders", 0, 100)
	b.open(s.url + "/#/")
	b.sees("#wrong", "Storm: 58 groups", "Still firing: 58 groups")
	b.lacks("#wrong", "app-00")
	b.fits("storm-overview")
	b.open(s.url + "/#/incidents")
	b.sees("main", "Storm: 58 groups", "58 of 58 incidents open")
	b.run(`[...document.links].find((a) => a.textContent.startsWith("Storm")).click()`)
	b.sees("main", "Storm of 58 groups", "Swamped: app-57", "Timeline")
	b.fits("storm-incident")
	b.follow("Silence")
	b.sees("main", "58 alerts")

	for i := range 58 {
		s.client.Commit(fmt.Sprintf("app-%02d", i), "orders", 0, 170)
	}
	b.open(s.url + "/#/incidents")
	b.sees("main", "0 of 58 incidents open", "subsided")
}

func (s *liveSite) saysWhatItCannotSee(t *testing.T, b browser) {
	s.kafka.Kill(1)
	b.open(s.url + "/#/?status=firing")
	b.sees("#notices", "groups of prod are not judged", "cannot read the commits", "connection refused")
	b.sees("[name=status]", "firing (at least 2)", "pending (unknown)")
	b.sees("#groups", "billing", "was firing")
	b.sees("#wrong", "billing", "held")
	s.fitsEverywhere(b, "blind")

	b.leave()
	s.restart(t)
	b.open(s.url + "/#/group?cluster=prod&group=billing")
	b.sees("main", "cannot tell whether there is a group", "connection refused", "Behind: billing", "held")
	b.fits("unseen")
	b.open(s.url + "/#/?status=firing")
	b.sees("[name=status]", "firing (unknown)")
	b.sees("#wrong", "billing")
}
