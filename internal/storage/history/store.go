// Package history keeps each group's lag, time behind and rates: by the minute for two days, and by the quarter hour
// for weeks. A time at which a group was not judged has no value, and reads as a gap.
//
// Each cluster has a file for each tier and day. A minute is written as it ends. A quarter hour is made from its minutes
// in the file, so that a crash loses nothing that memory held.
package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/series"
	"lagwatch/internal/storage/dayfile"
)

// A tier is one resolution.
type tier struct {
	name string
	step time.Duration
}

var (
	minutes  = tier{"minutes", time.Minute}
	quarters = tier{"quarters", 15 * time.Minute}
)

const keepMinutesFor = 2 * dayfile.Day

// kind hashes the cluster's name, which may hold any character.
func (t tier) kind(cluster string) string {
	return fmt.Sprintf("%s-%.6x", t.name, sha256.Sum256([]byte(cluster)))
}

func (t tier) slot(at time.Time) int64 { return series.TimestampOf(at).Slot(t.step) }

func (t tier) start(slot int64) time.Time { return series.SlotStart(slot, t.step).Time() }

// Limits bound a store.
type Limits struct {
	Retention time.Duration
	Budget    int64 // bytes
}

// A Store is safe for concurrent use.
type Store struct {
	*dayfile.Folder
	limits Limits
	log    *slog.Logger

	// Only the folder's jobs use these.
	open     map[string]*dayFile // the file that was last written, by kind
	rolledUp map[string]int64    // by cluster, the first quarter that has not been made
}

// Open touches no disk, so it cannot fail.
func Open(dir string, limits Limits, log *slog.Logger) *Store {
	return &Store{Folder: dayfile.Open(dir, "the history", log), limits: limits, log: log, open: map[string]*dayFile{}, rolledUp: map[string]int64{}}
}

// Add stores a minute in the background. It never waits. Files expire by surely, a time that has surely come.
func (s *Store) Add(cluster string, minute engine.Minute, surely time.Time) {
	const sampleSize = 32
	s.Write(sampleSize*len(minute.Samples), func() error { return s.add(cluster, minute, surely) })
}

// Close writes what is waiting, unless the disk hangs.
func (s *Store) Close() {
	s.Write(0, func() (err error) {
		for kind := range s.open {
			err = errors.Join(err, s.closeFile(kind))
		}
		return err
	})
	s.Folder.Close()
}

func (s *Store) add(cluster string, minute engine.Minute, surely time.Time) error {
	rollUpErr := s.rollUp(cluster, quarters.slot(minute.From))
	limits := dayfile.Limits{Budget: s.limits.Budget, Retention: s.retention}
	if err := s.Expire(minute.From, surely, limits); err != nil || len(minute.Samples) == 0 {
		return errors.Join(rollUpErr, err)
	}

	cells := make([]namedCell, len(minute.Samples))
	for i, sample := range minute.Samples {
		cells[i].group = sample.Group
		for j, value := range [...]float32{sample.Lag, sample.Behind, sample.ProduceRate, sample.ConsumeRate} {
			cells[i].cell[j] = series.CodeOf(float64(value))
		}
	}
	return errors.Join(rollUpErr, s.append(minutes, cluster, minutes.slot(minute.From), cells))
}

func (s *Store) retention(file dayfile.File) time.Duration {
	switch name, _, _ := strings.Cut(file.Kind, "-"); name {
	case minutes.name:
		return min(keepMinutesFor, s.limits.Retention)
	case quarters.name:
		return s.limits.Retention
	default:
		return 0
	}
}

// file opens the file that a slot is written to.
func (s *Store) file(t tier, cluster string, slot int64) (*dayFile, error) {
	kind := t.kind(cluster)
	path := s.Path(kind, t.start(slot))
	if f := s.open[kind]; f != nil && f.Name() == path && f.isInPlace() {
		return f, nil
	}
	_ = s.closeFile(kind) // its day is over, and nothing can be done about a failure
	f, err := openToAppend(path)
	if err != nil {
		return nil, err
	}
	if f.isDamaged {
		s.log.Warn("a file of the history is damaged; what is whole in it is kept", "file", path)
	}
	s.open[kind] = f
	return f, nil
}

func (s *Store) closeFile(kind string) error {
	f := s.open[kind]
	if f == nil {
		return nil
	}
	delete(s.open, kind)
	return f.Close()
}

func (s *Store) append(t tier, cluster string, slot int64, cells []namedCell) error {
	f, err := s.file(t, cluster, slot)
	if err != nil {
		return err
	}
	err = f.append(slot, cells)
	if err == nil {
		err = f.Sync()
	}
	if err != nil {
		return errors.Join(err, s.closeFile(t.kind(cluster)))
	}
	return nil
}

// rollUp makes the quarters before some slot. After a start, it begins with the day of the last minutes that were written.
func (s *Store) rollUp(cluster string, until int64) error {
	from, hasRolledUp := s.rolledUp[cluster]
	s.rolledUp[cluster] = until
	if hasRolledUp && from >= until {
		return nil
	}
	files, err := s.List()
	var last time.Time
	for _, file := range files {
		if file.Kind == minutes.kind(cluster) && quarters.slot(file.Day) < until {
			last = file.Day
		}
	}
	if last.IsZero() {
		return err
	}

	until = min(until, quarters.slot(last.Add(dayfile.Day)))
	target, err := s.file(quarters, cluster, quarters.slot(last))
	if err != nil {
		return err
	}
	from = quarters.slot(last)
	if made := target.frames; len(made) > 0 {
		from = made[len(made)-1].slot + 1
	}
	source, err := s.file(minutes, cluster, minutes.slot(last))
	for slot := from; slot < until && err == nil; slot++ {
		if cells := quarterOf(source, slot); len(cells) > 0 {
			err = s.append(quarters, cluster, slot, cells)
		}
	}
	return err
}

func quarterOf(f *dayFile, slot int64) (cells []namedCell) {
	var sums []sum
	for _, fr := range f.frames {
		if quarters.slot(minutes.start(fr.slot)) != slot {
			continue
		}
		if sums == nil {
			sums = make([]sum, f.names)
		}
		f.eachCell(fr, func(place int, c cell) { sums[place].add(c) })
	}
	for group, place := range f.places {
		if sums != nil && sums[place] != (sum{}) {
			cells = append(cells, namedCell{group: group, cell: sums[place].cell()})
		}
	}
	return cells
}

// A sum joins some cells. It keeps the most lag and time behind, so that every peak shows, and the mean of each rate.
type sum struct {
	most   [2]series.Code
	rates  [2]float32
	counts [2]uint16
}

func (s *sum) add(c cell) {
	for i := range s.most {
		s.most[i] = max(s.most[i], c[i])
		if rate := c[2+i].Value(); !math.IsNaN(rate) {
			s.rates[i] += float32(rate)
			s.counts[i]++
		}
	}
}

func (s *sum) cell() cell {
	mean := func(i int) series.Code { return series.CodeOf(float64(s.rates[i]) / float64(s.counts[i])) } // 0/0 is unknown
	return cell{s.most[0], s.most[1], mean(0), mean(1)}
}
