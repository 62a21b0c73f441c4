package pipeline

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"lagwatch/offsets/recording"
)

// busyRecording is a minute of 1,000 groups that each commit 10 partitions every 5 s.
func busyRecording() (data []byte, events int) {
	start := time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)
	data = fmt.Appendf(nil, `{"lagwatch_recording":1,"cluster":"c"}`+"\n"+`{"at":%q,"kind":"ready"}`+"\n", start.Format(time.RFC3339))
	for tick := range 12_000 {
		at := start.Add(time.Duration(tick) * 5 * time.Millisecond).Format(time.RFC3339Nano)
		for p := range 10 {
			if tick%400 == 0 {
				data = fmt.Appendf(data, `{"at":%q,"kind":"watermarks","topic":"orders","partitions":[{"partition":%d,"end":%d}]}`+"\n", at, p, tick)
			}
			data = fmt.Appendf(data, `{"at":%q,"kind":"commit","group":"group-%d","topic":"orders","partition":%d,"offset":%d,"shard":%d,"ts":%[1]q}`+"\n", at, tick%1000, p, tick, tick%50)
		}
	}
	return data, bytes.Count(data, []byte("\n")) - 1
}

func BenchmarkReplay(b *testing.B) {
	data, events := busyRecording()
	b.ReportAllocs()
	for b.Loop() {
		replay(b, data)
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
}

func TestReadingACommitAllocatesOnlyTheTextThatChanges(t *testing.T) {
	data, events := busyRecording()
	allocs := testing.AllocsPerRun(1, func() {
		reader, err := recording.NewReader("busy", bytes.NewReader(data))
		for err == nil {
			_, err = reader.Next()
		}
	})
	if allocs > float64(events)/2 {
		t.Errorf("%v allocations for %d events", allocs, events)
	}
}
