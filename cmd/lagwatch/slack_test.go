package main

import (
	"bytes"
	"fmt"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/notifiers/slack/slacktest"
)

// slackConfig writes a config whose one receiver is a Slack bot with buttons. more is added to it.
func slackConfig(t *testing.T, broker string, slack *slacktest.Server, more string) (path string) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "app-token"), slacktest.AppToken+"\n")
	return writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: shop, brokers: [%q], poll: 200ms}]
receivers: [{name: chat, slack: {token: %s, app_token_file: app-token, channel: %q, api_url: %s}}]
api_token: 5ECRET-of-the-api
%s`, broker, slacktest.BotToken, slacktest.Channel, slack.URL, more))
}

func timelineOf(t *testing.T, group, server string) string {
	t.Helper()
	listed := strings.Fields(output(t, lagwatch("incidents", "--group", group, "--server", server, "--from", "1h")))
	return output(t, lagwatch("incidents", listed[slices.Index(listed, "STATE")+1], "--server", server))
}

func TestAStalledConsumerIsSilencedFromSlack(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, 1, "offsets.topic.num.partitions=1")
	client, slack, listen := cluster.Client(t), slacktest.Start(t), kafkatest.FreeAddr(t)
	client.CreateTopic("orders", 3)
	produce(t, client)
	config := slackConfig(t, cluster.Addr(1), slack, "overrides: [{match: {group: billing}, commit_interval: 1s, late_after: 5s}]")
	expectParts(t, output(t, lagwatch("doctor", "--config", config)), "receiver chat", "the bot is in #kafka", "ok       app token")
	stop := background(t, lagwatch("run", "--config", config, "--listen", listen, "--data-dir", t.TempDir()))

	// The consumer keeps up for a few seconds, and then stays in its group without reading any more.
	consumer := cluster.Client(t, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	for range 20 {
		must(t, consumer.PollFetches(t.Context()).Err())
		must(t, consumer.CommitUncommittedOffsets(t.Context()))
	}

	page := slack.Await("CRITICAL: billing", "[Acknowledge]", "[Open incident](http://"+listen+"/#/incident?id=")
	slack.Deliver(slack.Press(page, "Silence 1h", "on-call"), 0)
	if changed := slack.Await("on-call (Slack) silenced it until"); changed.TS != page.TS {
		t.Errorf("the page has not changed, but this has: %s", changed)
	}
	expectParts(t, output(t, lagwatch("silence", "list", "--server", listen)), `group="billing"`, "on-call (Slack)")
	awaitPage(t, "http://"+listen+"/api/v1/alerts", `!"silenced_by":[]`)
	expectParts(t, timelineOf(t, "billing", listen), "Delivered to chat", "on-call (Slack) silenced it until")

	chart := slack.Await("Lag of billing")
	if _, err := png.Decode(bytes.NewReader(chart.File)); err != nil || chart.ThreadTS != page.TS {
		t.Errorf("the chart is in the thread %q; error: %v", chart.ThreadTS, err)
	}
	awaitPage(t, "http://"+listen+"/api/v1/receivers", `"name":"chat"`) // and no token
	if log, err := stop(); err != nil || strings.Contains(log, "5ECRET") {
		t.Errorf("%v\n%s", err, log)
	}
}

func TestAClickMayReachAReplicaThatDoesNotOwnTheGroup(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, 1, "offsets.topic.num.partitions=2")
	client, slack := cluster.Client(t), slacktest.Start(t)
	client.CreateTopic("orders", 1)
	client.Write("orders", 0, 10)
	client.Commit("billing", "orders", 0, 10)
	rules := writeFile(t, filepath.Join(t.TempDir(), "rules.yaml"), "rules: [{alert: Lag, expr: lag > 5}]")
	config := slackConfig(t, cluster.Addr(1), slack, "replica: {group: lagwatch}\nno_builtin_rules: true\nrules: ["+rules+"]")

	// Each is started once the last has its socket, so the sockets are in the same order.
	d := &deployment{t: t, config: config}
	for i := range 2 {
		d.replicas[i] = &replicaProcess{addr: kafkatest.FreeAddr(t), dir: t.TempDir()}
		d.start(i)
		slack.AwaitSockets(slices.Repeat([]string{slacktest.AppToken}, i+1)...)
	}
	for i := range 2 {
		awaitPage(t, "http://"+d.replicas[i].addr+"/api/v1/status?local=true", `"live":1`)
	}
	client.Write("orders", 0, 10)
	page := slack.Await("WARNING", "[Acknowledge]")
	var own struct{ Alerts []any }
	must(t, d.get(0, "alerts?local=true", &own))
	owner, other := 0, 1
	if len(own.Alerts) == 0 {
		owner, other = 1, 0
	}

	slack.Deliver(slack.Press(page, "Acknowledge", "on-call"), other)
	slack.Await("on-call (Slack) acknowledged it")
	slack.Deliver(slack.Press(page, "4 hours", "backup"), other)
	slack.Deliver(slack.Press(page, "4 hours", "backup"), owner)
	slack.Await("backup (Slack) silenced it until")
	expectParts(t, timelineOf(t, "billing", d.replicas[other].addr), "on-call (Slack) acknowledged it", "backup (Slack) silenced it")

	d.stop(owner)
	client.Commit("billing", "orders", 0, 20)
	resolved := slack.Await("RESOLVED", "on-call (Slack) acknowledged it", "![")
	silences := output(t, lagwatch("silence", "list", "--server", d.replicas[other].addr))
	if resolved.TS != page.TS || strings.Count(resolved.String(), "silenced it") != 1 || strings.Count(silences, "backup") != 1 {
		t.Errorf("after the handover the page is:\n%s\nand the silences are:\n%s", resolved, silences)
	}
}

func TestANewAppTokenNeedsNoRestartAndADryRunTakesNoClicks(t *testing.T) {
	slack, listen := slacktest.Start(t), kafkatest.FreeAddr(t)
	config := slackConfig(t, kafkatest.FreeAddr(t), slack, "")
	background(t, lagwatch("run", "--config", config, "--listen", listen, "--dry-run"))
	awaitPage(t, "http://"+listen+"/api/v1/receivers", `"name":"chat"`)

	background(t, lagwatch("run", "--config", config, "--listen", "127.0.0.1:0", "--data-dir", t.TempDir()))
	slack.AwaitSockets(slacktest.AppToken)
	writeFile(t, filepath.Join(filepath.Dir(config), "app-token"), slacktest.AppToken+"-2")
	slack.AwaitSockets(slacktest.AppToken + "-2")
	if opened := slack.Calls("apps.connections.open"); opened != 2 {
		t.Errorf("%d connections were opened", opened)
	}
}

func TestTheDoctorChecksSlackEvenIfKafkaIsDown(t *testing.T) {
	slack := slacktest.Start(t)
	config := slackConfig(t, kafkatest.FreeAddr(t), slack, "")
	slack.Refuse("apps.connections.open", "token_revoked")
	doctor := func(flags ...string) string {
		out, err := lagwatch(append([]string{"doctor", "--config", config}, flags...)...).CombinedOutput()
		if err == nil || strings.Contains(string(out), "5ECRET") {
			t.Errorf("%v\n%s", err, out)
		}
		return string(out)
	}
	expectParts(t, doctor(), "receiver chat", "ok       bot token", "failed   app token", "token_revoked", "connections:write")

	writeFile(t, filepath.Join(filepath.Dir(config), "app-token"), slacktest.BotToken)
	expectParts(t, doctor("--output", "json"), `"receivers"`, `"chat"`, "app_token must start with xapp-")
}
