package history

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/series"
	"lagwatch/internal/storage/dayfile"
)

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

var roomy = Limits{Retention: 35 * dayfile.Day, Budget: 1 << 40}

func open(t testing.TB, dir string, limits Limits) *Store {
	s := Open(dir, limits, slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return s
}

// write stores some minutes after dawn, in which the group "g" has the minute's number for its lag, among others that have 1.
func write(t testing.TB, s *Store, from, to, others int) {
	t.Helper()
	for minute := from; minute < to; minute++ {
		var samples []engine.Sample
		for i := range others {
			samples = append(samples, engine.Sample{Group: fmt.Sprint("other-", i), Lag: 1})
		}
		samples = append(samples, engine.Sample{Group: "g", Lag: float32(minute), ProduceRate: float32(minute), ConsumeRate: float32(math.NaN())})
		at := dawn.Add(time.Duration(minute) * time.Minute)
		if err := s.add("c", engine.Minute{From: at, Samples: samples}, at); err != nil {
			t.Fatal(err)
		}
	}
}

func read(t testing.TB, s *Store, from, to int, step time.Duration) Series {
	t.Helper()
	got, err := s.Read("c", "g", Range{From: dawn.Add(time.Duration(from) * time.Minute), To: dawn.Add(time.Duration(to) * time.Minute), Step: step})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func expect(t testing.TB, values []series.Value, want string) {
	t.Helper()
	var got []string
	for _, v := range values {
		got = append(got, fmt.Sprint(v.Number))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestTimeThatWasNotSeenIsAGapAndACrashLosesNothingWritten(t *testing.T) {
	dir := t.TempDir()
	write(t, open(t, dir, roomy), 0, 22, 100) // and is never closed, as after kill -9
	s := open(t, dir, roomy)
	write(t, s, 62, 65, 3)

	expect(t, read(t, s, 0, 2, time.Minute).Lag, "0 1 2")
	expect(t, read(t, s, 20, 23, time.Minute).Lag, "20 21 NaN NaN")
	byQuarter := read(t, s, -15, 75, 15*time.Minute)
	expect(t, byQuarter.Lag, "NaN 14 21 NaN NaN 64 NaN")
	expect(t, byQuarter.ProduceRate, "NaN 7 18 NaN NaN 63 NaN")
	expect(t, byQuarter.ConsumeRate, "NaN NaN NaN NaN NaN NaN NaN")
	if other, _ := s.Read("another cluster", "g", Range{From: dawn, To: dawn.Add(time.Hour)}); !other.IsBlank() {
		t.Error("another cluster has its history")
	}
}

func TestQuartersOutlastMinutesUntilTheRetentionEnds(t *testing.T) {
	const day = 24 * 60
	dir := t.TempDir()
	limits := Limits{Retention: 5 * dayfile.Day, Budget: roomy.Budget}
	write(t, open(t, dir, limits), 0, 10, 0)
	s := open(t, dir, limits)
	write(t, s, 4*day, 4*day+1, 0)
	expect(t, read(t, s, 0, 0, time.Minute).Lag, "NaN")
	expect(t, read(t, s, 0, 0, 15*time.Minute).Lag, "9")
	write(t, s, 6*day, 6*day+1, 0)
	expect(t, read(t, s, 0, 0, 15*time.Minute).Lag, "NaN")
}

func TestQuartersAreMadeAcrossMidnight(t *testing.T) {
	const midnight = 21 * 60
	s := open(t, t.TempDir(), roomy)
	write(t, s, midnight-30, midnight+31, 0)
	files, _ := s.List()
	for _, file := range files {
		if strings.HasPrefix(file.Kind, minutes.name) {
			_ = os.Remove(file.Path)
		}
	}
	expect(t, read(t, s, midnight-30, midnight+15, 15*time.Minute).Lag, "1240 1260 1270 1290")
}

func TestTheBudgetIsKept(t *testing.T) {
	s := open(t, t.TempDir(), Limits{Retention: roomy.Retention, Budget: 60_000})
	for day := range 30 {
		write(t, s, day*24*60, day*24*60+16, 100)
	}
	files, _ := s.List()
	var total int64
	for _, file := range files {
		total += file.Size
	}
	if total > 61_000 || total < 40_000 {
		t.Errorf("%d files take %d bytes", len(files), total)
	}
	expect(t, read(t, s, 29*24*60, 29*24*60, time.Minute).Lag, "41800")
}

func TestADiskThatCannotBeWrittenIsReportedAndRecovers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "history")
	_ = os.WriteFile(dir, nil, 0o600)
	s := open(t, dir, roomy)
	for _, fails := range []bool{true, false} {
		s.Add("c", engine.Minute{From: dawn, Samples: []engine.Sample{{Group: "g", Lag: 5}}}, dawn)
		s.Flush(t.Context())
		if err := s.Err(); (err != nil) != fails {
			t.Errorf("its error is %v", err)
		}
		_ = os.Remove(dir) // which works only while it is a file
	}
	expect(t, read(t, s, 0, 0, time.Minute).Lag, "5")
}

// checkDamaged holds that whatever a file has in it, a value is right or unknown, and writing goes on.
func checkDamaged(t *testing.T, data []byte, wasOurs bool) {
	s := open(t, t.TempDir(), roomy)
	if err := os.WriteFile(s.Path(minutes.kind("c"), dawn), data, 0o600); err != nil {
		t.Fatal(err)
	}
	err := s.add("c", engine.Minute{From: dawn.Add(20 * time.Minute), Samples: []engine.Sample{{Group: "new", Lag: 999}, {Group: "g", Lag: 20}}}, dawn)
	if err != nil && strings.Contains(err.Error(), "newer lagwatch") {
		return
	}
	got, _ := s.Read("c", "g", Range{From: dawn, To: dawn.Add(20 * time.Minute), Step: time.Minute}) // it reports the damage
	for minute, v := range got.Lag {
		if wasOurs && v.Number != float64(minute) && (minute == 20 || !math.IsNaN(v.Number)) {
			t.Fatalf("minute %d has %v, after the error %v", minute, v.Number, err)
		}
	}
	if added, _ := s.Read("c", "new", Range{From: dawn, To: dawn.Add(19 * time.Minute), Step: time.Minute}); wasOurs && !added.IsBlank() {
		t.Fatal("a new group has another's past")
	}
}

func wholeFile(t testing.TB) []byte {
	s := open(t, t.TempDir(), roomy)
	write(t, s, 0, 3, 10)
	write(t, s, 3, 10, 150)
	data, _ := os.ReadFile(s.Path(minutes.kind("c"), dawn))
	return data
}

func TestDamageCostsValuesAndNeverChangesThem(t *testing.T) {
	whole, r := wholeFile(t), rand.New(rand.NewPCG(1, 1))
	for range 200 {
		data := slices.Clone(whole[:len(whole)-r.IntN(2)*r.IntN(len(whole))])
		for range r.IntN(4) {
			data[r.IntN(1+r.IntN(len(data)))] ^= 1 << r.IntN(8)
		}
		checkDamaged(t, data, true)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(wholeFile(f))
	f.Fuzz(func(t *testing.T, data []byte) { checkDamaged(t, data, false) })
}

// BenchmarkFiveWeeks fills a store as 10,000 groups would in 35 days, and reads a month of one of them.
func BenchmarkFiveWeeks(b *testing.B) {
	s := open(b, b.TempDir(), roomy)
	cells := make([]namedCell, 10_000)
	for i := range cells {
		cells[i] = namedCell{fmt.Sprintf("a-service-of-some-team-%05d", i), cell{series.CodeOf(100), series.CodeOf(1), series.CodeOf(9), series.CodeOf(9)}}
	}
	end := dawn.Truncate(dayfile.Day).Add(-time.Minute) // the most is kept just before midnight
	for t, days := range map[tier]time.Duration{minutes: 3, quarters: 36} {
		for slot := t.slot(end.Add(-days*dayfile.Day)) + 1; slot <= t.slot(end); slot++ {
			f, err := s.file(t, "c", slot)
			if err != nil || f.append(slot, cells) != nil {
				b.Fatal(err)
			}
		}
	}
	for b.Loop() {
		month, err := s.Read("c", cells[7777].group, RangeOf(end.Add(-30*dayfile.Day), end, end))
		if err != nil || month.Lag[1000].Number != 100 {
			b.Fatal(err)
		}
	}
	files, _ := s.List()
	var total int64
	for _, file := range files {
		total += file.Size
	}
	b.ReportMetric(float64(total)/1e6, "MB")
}

func TestOneFlippedBitCostsAtMostOnePoint(t *testing.T) {
	s := open(t, t.TempDir(), roomy)
	write(t, s, 0, 10, 0)
	path := s.Path(minutes.kind("c"), dawn)
	whole, _ := os.ReadFile(path)
	for at := range whole {
		data := slices.Clone(whole)
		data[at] ^= 1
		s := open(t, t.TempDir(), roomy)
		if err := os.WriteFile(s.Path(minutes.kind("c"), dawn), data, 0o600); err != nil {
			t.Fatal(err)
		}
		write(t, s, 10, 11, 0)
		got, err := s.Read("c", "g", Range{From: dawn, To: dawn.Add(10 * time.Minute), Step: time.Minute})
		lost := len(slices.DeleteFunc(got.Lag, func(v series.Value) bool { return !math.IsNaN(v.Number) }))
		isInLastRecord := at >= len(whole)-headerSize-cellSize-checksumSize // which looks like a crash
		if lost > 1 || (err == nil && !isInLastRecord) {
			t.Errorf("a flip in byte %d lost %d points, with the error %v", at, lost, err)
		}
	}
}
