package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"lagwatch/internal/kafka/kafkatest"
)

var (
	benchGroups = flag.Int("groups", 10_000, "how many groups BenchmarkOnKafka has")
	benchRounds = flag.Int64("rounds", 50, "how many times each has committed before lagwatch starts")
	benchCold   = flag.Bool("cold", false, "end it after the cold start")
)

// A load is groups that each commit on 10 partitions of one of 100 topics.
type load struct {
	clients []*kafkatest.Client
	offset  int64
}

func loadTopic(group int) string { return fmt.Sprint("topic-", group%100) }

// produce writes a record to every partition.
func (l *load) produce(b *testing.B) error {
	records := make([]*kgo.Record, 1000)
	for i := range records {
		records[i] = &kgo.Record{Topic: loadTopic(i), Partition: int32(i / 100)}
	}
	l.offset++
	return l.clients[0].ProduceSync(b.Context(), records...).FirstErr()
}

// round produces, and has every group commit that in the course of a period.
func (l *load) round(b *testing.B, period time.Duration) {
	began := time.Now()
	must(b, l.produce(b))
	var committers errgroup.Group
	for first, client := range l.clients {
		committers.Go(func() (err error) {
			for group := first; group < *benchGroups && err == nil; group += len(l.clients) {
				commit := kadm.Offsets{}
				for partition := range int32(10) {
					commit.AddOffset(loadTopic(group), partition, l.offset, -1)
				}
				time.Sleep(time.Until(began.Add(period / time.Duration(*benchGroups) * time.Duration(group))))
				err = client.Admin.CommitAllOffsets(b.Context(), fmt.Sprint("group-", group), commit)
			}
			return err
		})
	}
	must(b, committers.Wait())
}

// usage gives a process's CPU-seconds, and its peak resident megabytes.
func usage(b *testing.B, pid int) (cpu, peak float64) {
	field := func(file, after string, n int) float64 {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		must(b, err)
		_, rest, _ := strings.Cut(string(text), after)
		value, _ := strconv.ParseFloat(strings.Fields(rest)[n], 64)
		return value
	}
	return (field("stat", ") ", 11) + field("stat", ") ", 12)) / 100, field("status", "VmHWM:", 0) / 1024
}

// startLoad starts a broker on which the groups have a past. Twenty more groups have read all of the topic probe.
func startLoad(b *testing.B) (*kafkatest.Cluster, *load) {
	b.Setenv("_JAVA_OPTIONS", "-Xmx6g -XX:TieredStopAtLevel=4") // this broker must run fast, and hold a million offsets
	cluster, l := kafkatest.Start(b, 1, fmt.Sprint("offsets.topic.num.partitions=", benchShards), "log.cleaner.backoff.ms=3600000"), &load{}
	for range 32 {
		l.clients = append(l.clients, cluster.Client(b))
	}
	client := l.clients[0]
	for topic := range 100 {
		client.CreateTopic(loadTopic(topic), 10)
	}
	client.CreateTopic("probe", 1)
	client.Write("probe", 0, 1000)
	for probe := range 20 {
		client.Commit(fmt.Sprint("probe-", probe), "probe", 0, 1000)
	}
	l.writePast(b, cluster, *benchRounds)
	return cluster, l
}

// BenchmarkOnKafka measures the whole program, by the method of docs/operating/performance.md. It needs Linux.
func BenchmarkOnKafka(b *testing.B) {
	cluster, l := startLoad(b)
	client := l.clients[0]
	paged := make(chan time.Time, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { paged <- time.Now() }))
	defer hook.Close()
	dir, addr := b.TempDir(), kafkatest.FreeAddr(b)
	run := lagwatch("run", "--brokers", cluster.Addr(1), "--listen", addr, "--data-dir", dir, "--webhook", hook.URL,
		"--rules", writeFile(b, filepath.Join(dir, "probe.yaml"), "rules: [{alert: Probe, expr: lag >= 1000}]"))
	began := time.Now()
	background(b, run)
	awaitPage(b, "http://"+addr+"/readyz", "ready")
	coldCPU, coldPeak := usage(b, run.Process.Pid)
	b.ReportMetric(time.Since(began).Seconds(), "cold-s")
	b.ReportMetric(coldCPU, "cold-cpu-s")
	b.ReportMetric(coldPeak, "cold-MB")
	b.ReportMetric(0, "ns/op")
	if *benchCold {
		return
	}

	began = time.Now()
	for round := range 13 {
		l.round(b, 5*time.Second)
		if round%3 == 2 {
			resp, err := http.Get("http://" + addr + "/metrics")
			must(b, err)
			_, err = io.Copy(io.Discard, resp.Body)
			must(b, err)
			must(b, resp.Body.Close())
		}
	}
	cpu, peak := usage(b, run.Process.Pid)
	b.ReportMetric((cpu-coldCPU)/time.Since(began).Seconds(), "steady-cores")
	b.ReportMetric(peak, "steady-MB")
	b.ReportMetric(float64(13*10**benchGroups)/time.Since(began).Seconds(), "steady-commits/s")

	var delays []time.Duration
	var probing errgroup.Group
	probing.Go(func() error {
		for probe := range 20 {
			time.Sleep(time.Duration(600+13*probe) * time.Millisecond) // out of step with the polls and fetches
			sent := time.Now()
			client.Commit(fmt.Sprint("probe-", probe), "probe", 0, 0)
			select {
			case at := <-paged:
				delays = append(delays, at.Sub(sent))
			case <-time.After(time.Minute):
				return fmt.Errorf("no page for probe %d", probe)
			}
		}
		return nil
	})
	for range 3 {
		l.round(b, 5*time.Second)
	}
	must(b, probing.Wait())
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "page-ms")
}
