package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/kafka/kafkatest"
)

// An inbox stands in for a receiver. It turns its first request away with a 429.
type inbox struct {
	*httptest.Server
	mu       sync.Mutex
	requests int
	bodies   []string
}

func newInbox(t *testing.T) *inbox {
	in := &inbox{}
	in.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.requests++
		if in.requests == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		in.bodies = append(in.bodies, string(body))
	}))
	t.Cleanup(in.Close)
	return in
}

func (in *inbox) received() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.bodies)
}

func (in *inbox) await(t *testing.T, n int) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		if got := len(in.received()); got < n {
			return fmt.Errorf("%d messages, want %d", got, n)
		}
		return nil
	})
}

// background starts cmd. stop sends it SIGTERM, and gives its stderr and how it ended.
func background(t testing.TB, cmd *exec.Cmd) (stop func() (string, error)) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	kafkatest.DieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceValues(func() (string, error) {
		err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
		return stderr.String(), err
	})
	t.Cleanup(func() {
		if log, _ := stop(); t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-3000):])
		}
	})
	return stop
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return string(out)
}

func lagwatch(args ...string) *exec.Cmd { return exec.Command("lagwatch", args...) }

// produce writes to every partition of orders, five times a second, until stop is called.
func produce(t *testing.T, client *kafkatest.Client) (stop func()) {
	done := make(chan struct{})
	var producing sync.WaitGroup
	producing.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			for _, partition := range []int32{0, 1, 1, 2, 2, 2} {
				client.Produce(t.Context(), &kgo.Record{Topic: "orders", Partition: partition}, nil)
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		producing.Wait()
	})
	t.Cleanup(stop)
	return stop
}

func lagsIn(t *testing.T, statusJSON string) map[string]string {
	t.Helper()
	var body query.Group
	if err := json.Unmarshal([]byte(statusJSON), &body); err != nil {
		t.Fatal(err)
	}
	lags := map[string]string{}
	for _, p := range body.Group.Partitions {
		lags[strconv.Itoa(int(p.Partition))] = fmt.Sprint(*p.Offset, *p.End, p.Signals["lag"].Number)
	}
	return lags
}

// lagsByKafka asks Kafka's own tool for each partition's offset, end and lag.
func lagsByKafka(t *testing.T, broker string) map[string]string {
	t.Helper()
	table := output(t, kafkatest.Java(t, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", broker, "--describe", "--group", "billing"))
	lags := map[string]string{}
	for line := range strings.Lines(table) {
		if cells := strings.Fields(line); len(cells) > 5 && cells[0] == "billing" {
			lags[cells[2]] = strings.Join(cells[3:6], " ")
		}
	}
	return lags
}

// gist keeps the parts of webhook bodies that do not depend on when the watermarks were polled.
func gist(t *testing.T, bodies string) (lines []string) {
	t.Helper()
	for line := range strings.Lines(bodies) {
		var body struct {
			Status, GroupKey string
			Alerts           []struct{ Labels, Annotations map[string]string }
		}
		if err := json.Unmarshal([]byte(line), &body); err != nil {
			t.Fatal(err)
		}
		for _, a := range body.Alerts {
			fields := []string{body.Status, a.Labels["cluster"], a.Labels["group"], a.Labels["alertname"], a.Annotations["cause"]}
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}

// This is the main job, with the built-in rules and Kafka's own Java consumer, so it
// takes the two minutes that such an incident does.
func TestAStoppedConsumerPagesOnceAndResolvesOnce(t *testing.T) {
	t.Parallel()
	kafka := kafkatest.Start(t, 1)
	broker, client, listen := kafka.Addr(1), kafka.Client(t), kafkatest.FreeAddr(t)
	webhook, slack := newInbox(t), newInbox(t)
	own, separate := filepath.Join(t.TempDir(), "run.jsonl.gz"), filepath.Join(t.TempDir(), "record.jsonl")

	stopRun := background(t, lagwatch("run", "--brokers", broker, "--cluster", "prod", "--listen", listen,
		"--record", own, "--data-dir", t.TempDir(), "--webhook", webhook.URL+"/5ECRET", "--slack-webhook", slack.URL+"/5ECRET"))
	stopRecord := background(t, lagwatch("record", "--brokers", broker, "--cluster", "prod", "--out", separate))
	consume := func() func() (string, error) {
		return background(t, kafkatest.Java(t, "org.apache.kafka.tools.consumer.ConsoleConsumer",
			"--bootstrap-server", broker, "--topic", "orders", "--group", "billing"))
	}

	client.CreateTopic("orders", 3)
	stopProducing, stopConsumer := produce(t, client), consume()
	kafkatest.Eventually(t, func() error {
		var body query.Group
		out, err := lagwatch("status", "--server", listen, "billing", "--output", "json").Output()
		if err == nil && (json.Unmarshal(out, &body) != nil || body.Group.Status != view.StatusOK ||
			!(body.Group.Signals["consume_rate"].Number > 0)) {
			err = fmt.Errorf("not consuming yet: %s", out)
		}
		return err
	})

	_, _ = stopConsumer() // Java ends on SIGTERM with an exit code of 143
	webhook.await(t, 1)
	slack.await(t, 1)

	stopProducing()
	if err := client.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	want := lagsByKafka(t, broker)
	for _, from := range [][]string{{"--brokers", broker}, {"--server", listen}} {
		got := lagsIn(t, output(t, lagwatch("status", from[0], from[1], "billing", "--output", "json")))
		if len(want) != 3 || !maps.Equal(got, want) {
			t.Errorf("status %s has %v, but Kafka's own tool has %v", from[0], got, want)
		}
	}
	if table := output(t, lagwatch("status", "--server", listen)); !strings.Contains(table, "billing  firing (critical)  no_members") {
		t.Errorf("status:\n%s", table)
	}

	consume()
	webhook.await(t, 2)
	slack.await(t, 2)
	kafkatest.Eventually(t, func() error {
		if replayed := gist(t, output(t, lagwatch("replay", separate, "--output", "json"))); len(replayed) < 2 {
			return fmt.Errorf("the separate recording has only %q", replayed)
		}
		return nil
	})
	for _, stop := range []func() (string, error){stopRun, stopRecord} {
		if log, err := stop(); err != nil || strings.Contains(log, "5ECRET") || strings.Contains(log, "ERROR") {
			t.Errorf("on SIGTERM: %v\n%s", err, log)
		}
	}

	sent := strings.Join(webhook.received(), "\n") + "\n"
	incident := []string{"firing prod billing ConsumerStalled no_members", "resolved prod billing ConsumerStalled no_members"}
	if got := gist(t, sent); !slices.Equal(got, incident) {
		t.Errorf("the webhook got %q", got)
	}
	got := slack.received()
	if len(got) != 2 || !strings.Contains(got[0], "CRITICAL: billing has stalled") || !strings.Contains(got[1], "RESOLVED") {
		t.Errorf("Slack got %q", got)
	}
	for range 2 {
		if replayed := output(t, lagwatch("replay", own, "--output", "json", "--external-url", "http://"+listen)); replayed != sent {
			t.Errorf("the run sent\n%sbut its replay gives\n%s", sent, replayed)
		}
	}
	if got := gist(t, output(t, lagwatch("replay", separate, "--output", "json"))); !slices.Equal(got, incident) {
		t.Errorf("a separate recording replays to %q", got)
	}
}
