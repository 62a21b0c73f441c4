package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
)

// impatient makes a server that hangs fail its own test.
var impatient = &http.Client{Timeout: time.Minute}

// awaitPage waits until an address answers with some text, or without it if it starts with !.
func awaitPage(t testing.TB, url, text string) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		resp, err := impatient.Get(url)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		wanted, absent := strings.CutPrefix(text, "!")
		if strings.Contains(string(body), wanted) == absent || strings.Contains(string(body), "5ECRET") {
			return fmt.Errorf("want %s in %s: %.2000s", text, url, body)
		}
		return nil
	})
}

func startAlertmanager(t *testing.T) string {
	t.Helper()
	path, dir, addr := kafkatest.Need(t, kafkatest.Alertmanager), t.TempDir(), kafkatest.FreeAddr(t)
	config := writeFile(t, filepath.Join(dir, "config.yml"), "{route: {receiver: none}, receivers: [{name: none}]}")
	background(t, exec.Command(path, "--config.file", config, "--storage.path", dir, "--web.listen-address", addr, "--cluster.listen-address="))
	awaitPage(t, "http://"+addr+"/-/ready", "OK")
	return "http://" + addr
}

// The rules' folder is laid out as a Kubernetes ConfigMap is, and changed as the kubelet changes one.
type configMap struct {
	t       *testing.T
	dir     string
	version int
}

func (c *configMap) swap(files map[string]string) {
	c.version++
	data := fmt.Sprint("..", c.version)
	must(c.t, os.MkdirAll(filepath.Join(c.dir, data), 0o700))
	for name, text := range files {
		writeFile(c.t, filepath.Join(c.dir, data, name), text)
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(c.dir, name)) // it is there from the last version
	}
	must(c.t, os.Symlink(data, filepath.Join(c.dir, "..new")))
	must(c.t, os.Rename(filepath.Join(c.dir, "..new"), filepath.Join(c.dir, "..data")))
}

func TestAnIncidentThroughReloadsSilencesAndAKill(t *testing.T) {
	cluster := kafkatest.Start(t, 1)
	alertmanager, client, dir, listen := startAlertmanager(t), cluster.Client(t), t.TempDir(), kafkatest.FreeAddr(t)
	pager, heartbeat, api := newInbox(t), newInbox(t), "http://"+listen+"/api/v1/"
	client.CreateTopic("orders", 1)
	client.Write("orders", 0, 10)
	groups := []string{"billing", "search", "replay", "audit"}
	for _, group := range groups {
		client.Commit(group, "orders", 0, 10)
	}
	rule := func(name, groups string) string {
		return fmt.Sprintf("rules: [{alert: %s, match: {group: %s}, expr: lag > 5}]", name, groups)
	}
	rules := &configMap{t: t, dir: filepath.Join(dir, "rules")}
	rules.swap(map[string]string{"a.yaml": rule("A", "billing|replay"), "b.yaml": rule("B", "nobody")})
	config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{brokers: %q, poll: 200ms}]
rules: [rules]
no_builtin_rules: true
overrides: [{match: {group: billing|search|replay}, labels: {team: shop}}]
receivers: [{name: pager, webhook: {url: %s/5ECRET}}, {name: am, alertmanager: {url: %s}}]
routes: [{match: {team: shop}, receivers: [pager, am]}]
heartbeat: {url: %s/5ECRET, interval: 1s}
listen: %s
data_dir: state`, cluster.Addr(1), pager.URL, alertmanager, heartbeat.URL, listen))
	run := lagwatch("run", "--config", config)
	stop := background(t, run)
	heartbeat.await(t, 1)
	awaitPage(t, api+"rules", `"health":"unmatched"`)
	table := output(t, lagwatch("status", "--server", listen, "--unowned"))
	if strings.Count(table, "\n") != 2 || !strings.Contains(table, "audit") {
		t.Errorf("the groups that no route owns:\n%s", table)
	}
	id := strings.TrimSpace(output(t, lagwatch("silence", "add", "group=replay", "--until-caught-up", "--reason", "planned",
		"--server", listen)))
	client.Write("orders", 0, 10)
	pager.await(t, 1)
	awaitPage(t, alertmanager+"/api/v2/alerts", `"group":"billing"`)
	text := output(t, lagwatch("explain", "replay", "--server", listen))
	if !strings.Contains(text, "silenced by "+id) || !strings.Contains(text, "pager by route 1") {
		t.Errorf("explain:\n%s", text)
	}

	rules.swap(map[string]string{"a.yaml": "rules: [{alert: A, expr: lagg > 5}]", "b.yaml": rule("B", "search")})
	pager.await(t, 2)
	awaitPage(t, "http://"+listen+"/metrics", "lagwatch_last_reload_successful 0")
	awaitPage(t, api+"rules", `did you mean \"lag\"?`)
	must(t, run.Process.Signal(syscall.SIGHUP))
	awaitPage(t, api+"status", `"failures":2`)
	rules.swap(map[string]string{"a.yaml": rule("A", "billing|replay"), "b.yaml": rule("B", "search")})
	awaitPage(t, api+"status", `"ok":true`)

	out, err := lagwatch("run", "--config", config, "--listen", "127.0.0.1:0").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "locked by another lagwatch") {
		t.Errorf("a second run: %v\n%s", err, out)
	}
	listed := strings.Fields(output(t, lagwatch("incidents", "--group", "search", "--server", listen, "--from", "1h")))
	incidentID := listed[slices.Index(listed, "STATE")+1]
	output(t, lagwatch("incidents", "ack", incidentID, "--author", "on call", "--server", listen))
	must(t, run.Process.Kill())
	_, _ = stop()
	client.Commit("search", "orders", 0, 20)
	stop = background(t, lagwatch("run", "--config", config))
	pager.await(t, 3)
	awaitPage(t, alertmanager+"/api/v2/alerts", `!"group":"search"`)
	if list := output(t, lagwatch("silence", "list", "--server", listen)); !strings.Contains(list, id+`  group="replay"`) {
		t.Errorf("after a restart, the silences are:\n%s", list)
	}
	for _, group := range groups {
		client.Commit(group, "orders", 0, 20)
	}
	pager.await(t, 4)
	awaitPage(t, api+"silences", `"silences":[]`)
	awaitPage(t, api+"receivers", `"reason":"all alerts resolved"`)
	awaitPage(t, alertmanager+"/api/v2/alerts", `!"group"`)
	expectParts(t, output(t, lagwatch("incidents", incidentID, "--server", listen)),
		"Delivered to pager: first notification", "on call acknowledged it", "It ended as recovered")
	expectParts(t, output(t, lagwatch("report", "--owner", "team=shop", "--server", listen)), "3 incidents")
	output(t, lagwatch("check", "--config", config, "--send-test", "pager"))

	log, err := stop()
	var got []string
	for _, body := range pager.received() {
		var m struct {
			Status      string
			GroupLabels struct{ Group string }
		}
		must(t, json.Unmarshal([]byte(body), &m))
		got = append(got, m.Status+" "+m.GroupLabels.Group)
	}
	want := []string{
		"firing billing", "firing search", "resolved search", "resolved billing",
		"firing lagwatch-test", "resolved lagwatch-test",
	}
	if err != nil || strings.Contains(log, "5ECRET") || !slices.Equal(got, want) {
		t.Errorf("the pager got %q; %v\n%s", got, err, log)
	}

	t.Run("a dry run sends nothing, and sums up", func(t *testing.T) {
		client.Write("orders", 0, 10)
		dry, printed := lagwatch("run", "--config", config, "--dry-run"), &strings.Builder{}
		dry.Stdout = printed
		stop := background(t, dry)
		awaitPage(t, api+"receivers", `"name":"pager","sent":3`)
		_, err := stop()
		if err != nil || len(pager.received()) != len(want) || !strings.Contains(printed.String(), "To pager:") ||
			!strings.Contains(printed.String(), "A     pager     2") {
			t.Errorf("%v\n%s", err, printed)
		}
	})
}

func TestAStartWithNoKafkaRaisesBlindness(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes half a minute")
	}
	t.Parallel()
	pager, heartbeat, nobody := newInbox(t), newInbox(t), kafkatest.FreeAddr(t)
	background(t, lagwatch("run", "--brokers", nobody, "--listen", "127.0.0.1:0", "--data-dir", t.TempDir(),
		"--webhook", pager.URL, "--heartbeat-url", heartbeat.URL))
	pager.await(t, 1)
	body := pager.received()[0]
	if !strings.Contains(body, `"alertname":"LagwatchBlind"`) || !strings.Contains(body, "connection refused") || heartbeat.requests > 0 {
		t.Errorf("%d heartbeats, and %s", heartbeat.requests, body)
	}
}
