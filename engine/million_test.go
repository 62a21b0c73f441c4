package engine_test

import (
	"encoding/binary"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/engine/sim"
	"lagwatch/internal/kafka"
	"lagwatch/offsets"
	"lagwatch/offsets/groupslog"
)

// An offsetsLog writes commits as Kafka does, and has the real decoder turn them into events.
type offsetsLog struct {
	groupslog.Sink       // only Commit is ever called
	groupslog.TopicIndex // only Watch and PartitionCount are

	decoder *groupslog.Decoder
	records []byte
	events  []offsets.Event
}

func (l *offsetsLog) Watch(string, int) {}

func (l *offsetsLog) PartitionCount(string) int { return 10 }

func (l *offsetsLog) Commit(c groupslog.Commit) {
	l.events = append(l.events, offsets.Event{
		Kind: offsets.KindCommit, Group: c.Group, Topic: c.Topic, Partition: c.Partition, Offset: c.Offset, TS: time.UnixMilli(c.UnixMilli),
	})
}

// write reuses its memory, so that the garbage of a run is lagwatch's alone.
func (l *offsetsLog) write(group, topic string, partitions int32, offset int64, at time.Time) {
	header := kmsg.RecordBatch{
		FirstOffset: l.decoder.NextOffset(), Magic: kafka.BatchMagic, LastOffsetDelta: partitions - 1, NumRecords: partitions,
		FirstTimestamp: at.UnixMilli(), MaxTimestamp: at.UnixMilli(),
	}
	batch := header.AppendTo(l.records[:0])
	var key, value, body [100]byte
	for p := range partitions {
		record := kmsg.Record{
			OffsetDelta: p,
			Key:         (&kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: topic, Partition: p}).AppendTo(key[:0]),
			Value:       (&kmsg.OffsetCommitValue{Version: 3, Offset: offset}).AppendTo(value[:0]),
		}
		encoded := record.AppendTo(body[:0])[1:] // without its length, which is not known yet
		batch = append(binary.AppendVarint(batch, int64(len(encoded))), encoded...)
	}
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	binary.BigEndian.PutUint32(batch[17:], kafka.Checksum(batch))
	l.records = batch
	l.decoder.ReadBatch(batch)
}

// BenchmarkFromBytes runs groups of 10 partitions that always have some lag, and commit every 10 s. Time is simulated.
// The cost of writing the bytes is counted too. Run one size at a time, since the peak memory is that of the process.
func BenchmarkFromBytes(b *testing.B) {
	const (
		step        = 50 * time.Millisecond
		commitEvery = 10 * time.Second
		steps       = int(commitEvery / step)
	)
	for _, groups := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(10*groups, "partitions"), func(b *testing.B) {
			f := newFleet(b, groups, 10, "")
			log := &offsetsLog{}
			log.decoder = groupslog.NewDecoder(groupslog.Config{Sink: log, Topics: log})
			var now, longest time.Duration
			round := func() {
				for i := range steps {
					now += step
					end := int64(now / step)
					log.events = log.events[:0]
					for g := i * groups / steps; g < (i+1)*groups/steps; g++ {
						log.write(f.names[g], f.topics[g/100], 10, max(0, end-50), sim.Epoch.Add(now))
					}
					if (now+offsets.PollLead)%offsets.DefaultPoll == 0 {
						log.events = append(log.events, f.poll(end, 3)...)
					}
					began := time.Now()
					if transitions := f.stepAt(now, log.events); len(transitions) > 0 {
						b.Fatalf("%+v", transitions[0])
					}
					longest = max(longest, time.Since(began))
					f.Memory.Take() // as a run does, to store these
					f.TakeMinute()
				}
			}
			for range 6 {
				round()
			}
			longest = 0
			before, _ := usage()
			for b.Loop() {
				round()
			}
			after, peakMB := usage()
			b.ReportMetric((after-before).Seconds()/commitEvery.Seconds()/float64(b.N), "cores")
			b.ReportMetric(peakMB, "peak-MB")
			b.ReportMetric(liveMB(), "live-MB")
			b.ReportMetric(float64(longest.Milliseconds()), "longest-step-ms")
			if stats := f.Stats(); stats.Partitions != 10*groups || stats.Blind || log.decoder.NextOffset() != stats.Commits {
				b.Errorf("%+v", stats)
			}
		})
	}
}

// BenchmarkLoad applies what a start reads: the past commits of 10,000 groups, shard by shard.
func BenchmarkLoad(b *testing.B) {
	const shards, rounds, partitions = 50, 50, 10
	for _, records := range []int64{1, 500} {
		b.Run(fmt.Sprint(records, "records-a-commit"), func(b *testing.B) {
			var events []offsets.Event
			for b.Loop() {
				f := newFleet(b, 10_000, partitions, "")
				f.Cluster.Ready = false
				for i := range shards * rounds {
					shard, round := i/rounds, i%rounds
					at := sim.Epoch.Add(time.Duration(round-rounds) * 5 * time.Second)
					events = events[:0]
					for g := shard; g < len(f.names); g += shards {
						for p := range int32(partitions) {
							events = append(events, offsets.Event{
								Kind: offsets.KindCommit, Group: f.names[g], Topic: f.topics[g/100], Partition: p, Offset: records * int64(round), TS: at,
							})
						}
					}
					f.Step(offsets.Step{At: sim.Epoch, Events: events})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rounds*10_000*partitions), "ns/commit")
		})
	}
}

// usage gives the process's CPU time, and its peak memory as Linux counts it.
func usage() (cpu time.Duration, peakMB float64) {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only for a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), float64(used.Maxrss) / 1024
}
