package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/internal/kafka/kafkatest"
)

// A rescue is one broker, on which groups get stuck.
type rescue struct {
	*kafkatest.Client
	t       *testing.T
	cluster *kafkatest.Cluster
	dir     string
}

func (r rescue) of(t *testing.T) rescue {
	t.Parallel()
	return rescue{Client: r.cluster.Client(t), t: t, cluster: r.cluster, dir: t.TempDir()}
}

// paste runs a line in a shell, and gives all that it printed.
func (r rescue) paste(line string, exitCode int, want ...string) string {
	r.t.Helper()
	cmd := exec.Command(kafkatest.Need(r.t, kafkatest.Shell), "-c", line)
	cmd.Dir = r.dir
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode || slices.ContainsFunc(want, func(words string) bool { return !bytes.Contains(out, []byte(words)) }) {
		r.t.Fatalf("%s\nwant the exit code %d and %q, got %d:\n%s", line, exitCode, want, cmd.ProcessState.ExitCode(), out)
	}
	return string(out)
}

func (r rescue) run(args string, exitCode int, want ...string) string {
	r.t.Helper()
	return r.paste("lagwatch "+args+" --brokers "+r.cluster.Addr(1), exitCode, want...)
}

// printed gives the last of lagwatch's commands in a text.
func printed(text string) string {
	commands := regexp.MustCompile(`(?m)^ +(lagwatch .*)$`).FindAllStringSubmatch(text, -1)
	return commands[len(commands)-1][1]
}

func (r rescue) write(records ...*kgo.Record) {
	r.t.Helper()
	must(r.t, r.ProduceSync(r.t.Context(), records...).FirstErr())
}

func (r rescue) expectOffset(group, topic string, want int64) {
	r.t.Helper()
	offsets, err := r.Admin.FetchOffsets(r.t.Context(), group)
	must(r.t, err)
	if got, _ := offsets.Lookup(topic, 0); got.At != want {
		r.t.Fatalf("%s is at %d, want %d", group, got.At, want)
	}
}

// stuckGroup gives a group a member that has committed offset 5 of a topic, and gets no further until it is closed.
func (r rescue) stuckGroup(group, topic string, options ...kgo.Opt) *kafkatest.Client {
	r.Commit(group, topic, 0, 5)
	member := r.cluster.Client(r.t, append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())...)
	must(r.t, member.PollFetches(r.t.Context()).Err())
	return member
}

func (r rescue) topicOfTen(topic string) {
	r.CreateTopic(topic, 1)
	r.Write(topic, 0, 10)
}

func TestFromThePageToTheCure(t *testing.T) {
	t.Parallel()
	r := rescue{cluster: kafkatest.Start(t, 1, "share.coordinator.state.topic.replication.factor=1", "share.coordinator.state.topic.min.isr=1",
		"share.coordinator.state.topic.num.partitions=1")}
	t.Run("a Java consumer, by pasting only what was printed", func(t *testing.T) { r.of(t).pasteToRecovery() })
	t.Run("what skip refuses", func(t *testing.T) { r.of(t).refusals() })
	t.Run("records of every kind", func(t *testing.T) { r.of(t).oddRecords() })
	t.Run("a Connect sink", func(t *testing.T) { r.of(t).connectSink() })
	t.Run("a share group", func(t *testing.T) { r.of(t).shareGroup() })
}

func (r rescue) startBilling(group string) (stop func()) {
	kafkatest.Need(r.t, kafkatest.JavaCompiler)
	cmd := kafkatest.Java(r.t, "testdata/java/Billing.java", r.cluster.Addr(1), group)
	input, err := cmd.StdinPipe()
	must(r.t, err)
	must(r.t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	r.t.Cleanup(stop)
	return stop
}

func (r rescue) pasteToRecovery() {
	t := r.t
	const group, secret = "bill'; touch pwned; '`touch pwned` $(touch pwned)", "card 4111"
	r.CreateTopic("invoices", 3)
	go func() {
		for tick := time.Tick(200 * time.Millisecond); t.Context().Err() == nil; <-tick {
			for partition := range int32(3) {
				r.Produce(t.Context(), &kgo.Record{Topic: "invoices", Partition: partition, Value: []byte{0, 0, 0, 1}}, nil)
			}
		}
	}()
	stopBilling := r.startBilling(group)

	pages := newInbox(t)
	config := writeFile(t, filepath.Join(r.dir, "lagwatch.yaml"), "overrides: [{late_after: 10s, commit_interval: 2s}]")
	server := kafkatest.FreeAddr(t)
	stopServer := background(t, lagwatch("run", "--brokers", r.cluster.Addr(1), "--config", config, "--webhook", pages.URL, "--listen", server,
		"--data-dir", filepath.Join(r.dir, "data"), "--include-topics", "invoices", "--log-level", "debug"))
	awaitOffset := func(least int64) {
		kafkatest.Eventually(t, func() error {
			offsets, err := r.Admin.FetchOffsets(t.Context(), group)
			if at, _ := offsets.Lookup("invoices", 1); err == nil && at.At < least {
				err = fmt.Errorf("it is at %d", at.At)
			}
			return err
		})
	}
	awaitOffset(50)

	poison := &kgo.Record{Topic: "invoices", Partition: 1, Key: []byte("order-7"), Value: []byte(secret), Headers: []kgo.RecordHeader{{Key: "from", Value: []byte("shop")}}}
	r.write(poison)
	awaitCause := func(cause string) (annotations map[string]string) {
		kafkatest.Eventually(t, func() error {
			for _, body := range pages.received() {
				var page struct {
					Alerts []struct{ Annotations map[string]string }
				}
				must(t, json.Unmarshal([]byte(body), &page))
				annotations = page.Alerts[0].Annotations
				if annotations["cause"] == cause {
					return nil
				}
			}
			return fmt.Errorf("it has sent %v", pages.received())
		})
		return annotations
	}
	page := awaitCause("stuck_partition")

	seen := r.paste(page["peek_command"], 0, fmt.Sprint("offset ", poison.Offset, ", written 20"), "order-7", "from: shop", secret)
	if printed(seen) != page["skip_command"] {
		t.Errorf("the page has %q, and peek printed %q", page["skip_command"], printed(seen))
	}
	execute := printed(r.paste(page["skip_command"], 0, "past 1 record", secret, "Nothing has been changed"))
	time.AfterFunc(6*time.Second, stopBilling)
	r.paste(execute, 0, "Waiting for the group to stop", "Moved")
	r.paste(page["skip_command"], 1, "no longer at")
	r.startBilling(group)

	latest := &kgo.Record{Topic: "invoices", Partition: 1, Value: []byte{0, 0, 0, 2}}
	r.write(latest)
	awaitOffset(latest.Offset)
	if told := awaitCause("skipped"); !strings.Contains(told["description"], "over 1 record") {
		t.Errorf("it was told %v", told)
	}
	r.paste("cat skipped-invoices-1-*.jsonl && test ! -e pwned", 0, secret)
	if log, _ := stopServer(); strings.Contains(log+strings.Join(pages.received(), ""), secret) {
		t.Error("the record has reached the server's log or a message")
	}
	r.paste("grep -r '"+secret+"' data", 1)
}

func (r rescue) refusals() {
	r.topicOfTen("refused")
	member := r.stuckGroup("stays", "refused")
	r.run("skip misspelt --partition refused:0 --execute", 1, "does not exist", "Spark")
	r.run("peek misspelt", 1, "does not exist")
	if groups, err := r.Admin.ListGroups(r.t.Context()); err != nil || slices.Contains(groups.Groups(), "misspelt") {
		r.t.Errorf("a group was made: %v, %v", groups, err)
	}
	r.run("skip stays --partition nothing:0", 1, "no topic")
	r.run("skip stays --partition refused:1", 1, "partitions 0 to 0")
	r.run("skip stays --partition refused:0 --records 6", 1, "can read 5 records")
	r.run("skip stays --partition refused:0 --to 11", 1, "offsets 0 to 10")
	r.run("skip stays --partition refused:0 --from 4 --execute", 1, "no longer at 4")
	r.run("skip stays --partition refused:0 --timeout 1s --save kept --execute", 1, "still has members")
	r.paste("test ! -e kept && echo mine > kept", 0)
	r.run("skip stays --partition refused:0 --save kept --execute", 1, "file exists")
	r.paste("cat kept", 0, "mine")
	r.expectOffset("stays", "refused", 5)

	// A member that crashes at once is never seen, but its commits are.
	member.Close()
	r.topicOfTen("refused-too")
	var crashing sync.WaitGroup
	crashing.Go(func() {
		for offset := range int64(20) {
			r.Commit("stays", "refused-too", 0, offset)
			time.Sleep(400 * time.Millisecond)
		}
	})
	undo := printed(r.run("skip stays --partition refused:0 --records 2 --quiet-for 2s --execute", 0, "Waiting", "from offset 5 to 7"))
	crashing.Wait()

	// An undo holds even once the group has read on.
	r.expectOffset("stays", "refused", 7)
	r.Commit("stays", "refused", 0, 9)
	r.paste(undo, 0, "from offset 9 to 5")
	r.expectOffset("stays", "refused", 5)

	r.Commit("job", "refused", 0, 5)
	r.run("skip job --partition refused:0 --execute", 1, "Flink", "checkpoint")
	if seen := r.run("peek job", 0, "offset 5"); strings.Contains(seen, "lagwatch skip") {
		r.t.Errorf("a skip is offered:\n%s", seen)
	}

	// It assigns its own partitions, and goes on with one while it is stuck on the other.
	committing := func(topic string, offset func(turn int64) int64) (stop func()) {
		done := make(chan struct{})
		var running sync.WaitGroup
		running.Go(func() {
			for turn := int64(0); ; turn++ {
				r.Commit("job", topic, 0, offset(turn))
				select {
				case <-done:
					return
				case <-time.After(300 * time.Millisecond):
				}
			}
		})
		return func() {
			close(done)
			running.Wait()
		}
	}
	stop := committing("refused-too", func(turn int64) int64 { return turn })
	r.run("skip job --partition refused:0 --plain-consumer --execute", 1, "still commits", "nothing was changed")
	stop()
	r.expectOffset("job", "refused", 5)
	stop = committing("refused", func(int64) int64 { return 5 })
	r.run("skip job --partition refused:0 --plain-consumer --quiet-for 3s --execute", 1, "something still commits")
	stop()
	r.run("skip job --partition refused:0 --plain-consumer --quiet-for 1s --execute", 0, "Moved")
	r.expectOffset("job", "refused", 6)
}

func (r rescue) oddRecords() {
	t := r.t
	r.CreateTopic("odd", 1)
	producer := r.cluster.Client(t, kgo.TransactionalID("odd"), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	transact := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		must(t, producer.EndTransaction(t.Context(), end))
	}
	const hostile = "\x1b]0;owned\a\u009b2J\u202e\n    lagwatch skip other"
	transact(kgo.TryCommit, &kgo.Record{Topic: "odd", Key: []byte(hostile), Value: []byte("a\r\n    lagwatch skip other"),
		Headers: []kgo.RecordHeader{{Key: hostile, Value: []byte(hostile)}}})
	transact(kgo.TryAbort, &kgo.Record{Topic: "odd", Value: []byte(`{"undone":true}`)})
	transact(kgo.TryCommit, &kgo.Record{Topic: "odd", Value: []byte("\x00\x00\x00\x01\x41\x06avro")}, &kgo.Record{Topic: "odd", Value: bytes.Repeat([]byte("long"), 100_000)})
	for i := range 100 {
		r.write(&kgo.Record{Topic: "odd", Key: []byte([]string{"whale", "whale", "whale", fmt.Sprint(i)}[i%4]), Value: fmt.Append(nil, "number ", i)})
	}
	r.Commit("odd", "odd", 0, 0)

	text := r.run("peek odd --records 4", 0, "offset 2, written", "aborted", `{"undone":true}`, "schema id 321", "400,000 bytes", " 72%  whale")
	asJSON := r.run("peek odd --records 4 --output json", 0, `"schema_id":321`, `"format":"json"`, `"format":"null"`, `"records":75`)
	if strings.ContainsAny(text+asJSON, "\x1b\a\r\u009b\u202e") || strings.Contains(text, "\n    lagwatch skip") || len(text) > 5000 {
		t.Errorf("a record has got at the terminal:\n%q\n%.2000q", text, asJSON)
	}
	r.run("peek odd --partition odd:0 --newest --records 1", 0, "number 99")

	// Markers are no records, and the file has every byte.
	r.run("skip odd --partition odd:0 --records 3 --plain-consumer --quiet-for 1s --save saved --output json --execute", 0, `"to":5`, `"executed":true`)
	saved, err := os.ReadFile(filepath.Join(r.dir, "saved"))
	must(t, err)
	var first struct{ Key struct{ Base64 []byte } }
	must(t, json.NewDecoder(bytes.NewReader(saved)).Decode(&first))
	if string(first.Key.Base64) != hostile || bytes.Count(saved, []byte("\n")) != 3 {
		t.Errorf("it saved %s", saved)
	}
}

// connectSink stands in for a worker, as Connect's documentation describes one.
func (r rescue) connectSink() {
	const group = "connect-audit log"
	r.topicOfTen("audit")
	task := r.stuckGroup(group, "audit", kgo.ClientID("connector-consumer-audit log-0"))
	calls := make(chan string, 100)
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		_, password, _ := request.BasicAuth()
		call := request.Method + " " + strings.TrimPrefix(request.URL.Path, "/connectors/audit log/")
		calls <- call + string(body)
		switch {
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case call == "GET offsets":
			fmt.Fprint(w, `{"offsets":[{"partition":{"kafka_partition":0,"kafka_topic":"audit"},"offset":{"kafka_offset":5}}]}`)
		case call == "GET status":
			fmt.Fprint(w, `{"connector":{"state":"RUNNING"}}`)
		case call == "PUT stop":
			task.Close()
		case call == "PATCH offsets":
			r.Commit(group, "audit", 0, 6)
		}
	}))
	defer worker.Close()

	const patch = `{"offsets":[{"partition":{"kafka_topic":"audit","kafka_partition":0},"offset":{"kafka_offset":6}}]}`
	r.run("skip '"+group+"' --partition audit:0 --execute", 1, "/connectors/audit%20log/stop", patch, "/resume", "nothing was changed")
	withURL := func(password string) string {
		return fmt.Sprintf("skip '%s' --partition audit:0 --execute --connect-url %s", group, strings.Replace(worker.URL, "//", "//me:"+password+"@", 1))
	}
	out := r.run(withURL("hunter3"), 1, "401") + r.run(withURL("hunter2"), 0, "Moved", "Add --connect-url")
	close(calls)
	var got []string
	for call := range calls {
		got = append(got, call)
	}
	if want := []string{"GET offsets", "GET offsets", "GET status", "PUT stop", "PATCH offsets" + patch, "PUT resume"}; !slices.Equal(got, want) || strings.Contains(out, "hunter") {
		r.t.Errorf("it asked %q, and printed:\n%s", got, out)
	}
}

func (r rescue) shareGroup() {
	r.CreateTopic("jobs", 1)
	member := r.cluster.Client(r.t, kgo.ShareGroup("sharers"), kgo.ConsumeTopics("jobs"))
	kafkatest.Eventually(r.t, func() error { // it starts at the end of the log, wherever that is once it has joined
		r.Write("jobs", 0, 1)
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		return member.PollFetches(ctx).Err()
	})
	member.Close()
	r.Write("jobs", 0, 10)

	skip := printed(r.run("peek sharers", 0, "jobs partition 0"))
	execute := printed(r.paste(skip+" --quiet-for 1s", 0, "past 1 record"))
	r.paste(execute, 0, "Moved")
	r.paste(skip, 1, "no longer at")
}
