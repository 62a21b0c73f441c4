package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
)

// A channel stands in for Slack, and keeps each message as it would be shown now.
type channel struct {
	mu       sync.Mutex
	messages []string // those outside threads; a message's ts is its place, from 1
	replies  int
}

func (c *channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ts := r.FormValue("ts")
	edited, err := strconv.Atoi(ts)
	switch {
	case strings.Contains(r.URL.Path, "files."): // the upload of a chart is no message
	case err == nil:
		c.messages[edited-1] = r.FormValue("blocks")
	case ts != "": // the edit of a reply
	case r.FormValue("thread_ts") != "":
		c.replies++
		ts = fmt.Sprint("0.", c.replies)
	default:
		c.messages = append(c.messages, r.FormValue("blocks"))
		ts = fmt.Sprint(len(c.messages))
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":%q}`, ts)
}

// await waits until the channel has so many messages and replies, and one message has all of some texts.
func (c *channel) await(t *testing.T, messages, replies int, texts ...string) {
	t.Helper()
	hasAll := func(message string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(message, text) })
	}
	kafkatest.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.messages) != messages || c.replies != replies || !slices.ContainsFunc(c.messages, hasAll) {
			return fmt.Errorf("%d replies, and the messages %s", c.replies, c.messages)
		}
		return nil
	})
}

func TestReplicasLinkTheirGroupsInOneThreadAndWatchALogOnce(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Start(t, 1, "offsets.topic.num.partitions=2")
	client := broker.Client(t)
	client.CreateTopic("orders", 1)
	client.CreateTopic("orders-dlq", 3)
	groups := []string{"g0", "g1", "g2", "g3"} // which Kafka keeps in the two shards by turns

	slack := &channel{}
	receiver, dir := httptest.NewServer(slack), t.TempDir()
	t.Cleanup(receiver.Close)
	writeFile(t, filepath.Join(dir, "rules.yaml"), `rules:
  - {alert: Late, expr: behind > 15s, for: 25s}
  - {alert: DeadLetters, scope: log, match: {topic: ".*-dlq"}, expr: retained > 100}`)
	config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: shop, brokers: [%q], poll: 1s}]
rules: [rules.yaml]
no_builtin_rules: true
overrides: [{match: {group: "g.*"}, commit_interval: 1s}]
receivers:
  - {name: one, slack: {token: xoxb-1, channel: "#kafka", api_url: %[2]s}}
  - {name: two, slack: {token: xoxb-1, channel: "#kafka", api_url: %[2]s}}
routes: [{match: {group: "g[01]"}, receivers: [one]}, {receivers: [two]}]`, broker.Addr(1), receiver.URL))

	// Each second producers write some records, and each group commits up to its capacity.
	traffic, capacity := int64(10), int64(12)
	var end, offset int64
	runFor := func(d time.Duration) {
		for range int(d / time.Second) {
			client.Write("orders", 0, int(traffic))
			end += traffic
			offset = min(end, offset+capacity)
			for _, group := range groups {
				client.Commit(group, "orders", 0, offset)
			}
			time.Sleep(time.Second)
		}
	}
	runFor(time.Second)
	for range 2 {
		listen := kafkatest.FreeAddr(t)
		background(t, lagwatch("run", "--config", config, "--listen", listen, "--data-dir", t.TempDir(), "--replica-group", "lagwatch"))
		awaitPage(t, "http://"+listen+"/readyz", "")
	}
	runFor(30 * time.Second)

	traffic = 100
	runFor(55 * time.Second)
	slack.await(t, 1, 4, "4 groups in trouble from topic orders", "g0: traffic_surge", "g3: traffic_surge")
	capacity = 1_000_000
	runFor(3 * time.Second)
	slack.await(t, 1, 8, "RESOLVED: the trouble from topic orders", "g0: recovered", "g1: recovered", "g2: recovered", "g3: recovered")

	client.Write("orders-dlq", 1, 5269)
	slack.await(t, 2, 8, "orders-dlq holds 5,269 records")
	_, err := client.Admin.DeleteTopics(t.Context(), "orders-dlq")
	must(t, err)
	slack.await(t, 2, 9, "orders-dlq is no longer watched")
}
