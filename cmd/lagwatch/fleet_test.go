package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/notifiers/slack/slacktest"
)

// countPosts counts the messages in the channel, and the replies in their threads. A chart is neither.
func countPosts(slack *slacktest.Server) (messages, replies int) {
	for _, m := range slack.Find() {
		switch {
		case m.ThreadTS == "":
			messages++
		case m.File == nil:
			replies++
		}
	}
	return messages, replies
}

// awaitPosts waits until the channel has so many messages and replies, and one of those messages has all of some texts.
func awaitPosts(t *testing.T, slack *slacktest.Server, wantMessages, wantReplies int, texts ...string) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		messages, replies := countPosts(slack)
		isShown := slices.ContainsFunc(slack.Find(texts...), func(m slacktest.Message) bool { return m.ThreadTS == "" })
		if messages != wantMessages || replies != wantReplies || !isShown {
			return fmt.Errorf("%d messages and %d replies: %q", messages, replies, slack.Find())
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

	slack, dir := slacktest.Start(t), t.TempDir()
	writeFile(t, filepath.Join(dir, "rules.yaml"), `rules:
  - {alert: Late, expr: behind > 15s, for: 25s}
  - {alert: DeadLetters, scope: log, match: {topic: ".*-dlq"}, expr: retained > 100}`)
	config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: shop, brokers: [%q], poll: 1s}]
rules: [rules.yaml]
no_builtin_rules: true
overrides: [{match: {group: "g.*"}, commit_interval: 1s}]
receivers:
  - {name: one, slack: {token: %[2]s, channel: %[3]q, api_url: %[4]s}}
  - {name: two, slack: {token: %[2]s, channel: %[3]q, api_url: %[4]s}}
routes: [{match: {group: "g[01]"}, receivers: [one]}, {receivers: [two]}]`, broker.Addr(1), slacktest.BotToken, slacktest.Channel, slack.URL))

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
	awaitPosts(t, slack, 1, 4, "4 groups in trouble from topic orders", "g0: traffic_surge", "g3: traffic_surge")
	capacity = 1_000_000
	runFor(3 * time.Second)
	awaitPosts(t, slack, 1, 8, "RESOLVED: the trouble from topic orders", "g0: recovered", "g1: recovered", "g2: recovered", "g3: recovered")

	client.Write("orders-dlq", 1, 5269)
	awaitPosts(t, slack, 2, 8, "orders-dlq holds 5,269 records")
	_, err := client.Admin.DeleteTopics(t.Context(), "orders-dlq")
	must(t, err)
	awaitPosts(t, slack, 2, 9, "orders-dlq is no longer watched")
}
