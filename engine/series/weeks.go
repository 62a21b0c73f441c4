package series

import (
	"encoding/binary"
	"math"
	"slices"
	"time"
)

const (
	hoursInDay  = 24
	hoursInWeek = 7 * hoursInDay
	keptHours   = 4*hoursInWeek + 1
)

// Weeks is a signal's mean in each hour of the last four weeks. It takes its memory as it fills.
// It is stored as JSON, so its tags must not change.
type Weeks struct {
	Newest int64  `json:"newest"` // the last hour, counted from 1970
	Codes  []byte `json:"codes"`  // a little-endian Code for each hour up to that

	// These are of the samples in the newest hour.
	Sum     float64 `json:"sum"`
	Samples int     `json:"samples"`
}

// Sample takes a value about once a minute.
func (w *Weeks) Sample(now Timestamp, value float64) {
	const fewestSamples = 10 // an hour that was seen for less stays unknown
	hour := now.Slot(time.Hour)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	if hour < w.Newest {
		w.goBackTo(hour)
	}
	if hour > w.Newest || len(w.Codes) < 2 {
		w.advanceTo(hour)
	}
	w.Sum += value
	w.Samples++
	if w.Samples >= fewestSamples {
		binary.LittleEndian.PutUint16(w.Codes[len(w.Codes)-2:], uint16(CodeOf(w.Sum/float64(w.Samples))))
	}
}

// goBackTo drops the hours that were sampled while the clock was ahead.
func (w *Weeks) goBackTo(hour int64) {
	dropped := min(w.Newest-hour, int64(len(w.Codes)/2))
	*w = Weeks{Newest: hour, Codes: w.Codes[:int64(len(w.Codes))-2*dropped]}
}

// IsOver reports whether all that it has is too old to be of use.
func (w *Weeks) IsOver(now Timestamp) bool { return now.Slot(time.Hour)-w.Newest >= keptHours }

func (w *Weeks) advanceTo(hour int64) {
	added := int(min(hour-w.Newest, keptHours))
	if added == keptHours || len(w.Codes) < 2 {
		w.Codes = nil
		added = 1
	}
	kept := w.Codes[max(0, len(w.Codes)+2*(added-keptHours)):]
	codes := make([]byte, len(kept)+2*added) // append would take up to twice the memory
	copy(codes, kept)
	*w = Weeks{Newest: hour, Codes: codes}
}

// Usual gives the median at this hour of the week. Until two weeks are known, it gives that at this hour of the day,
// for which it needs three days.
func (w *Weeks) Usual(now Timestamp) float64 {
	hour := now.Slot(time.Hour)
	if weekly := w.median(hour, hoursInWeek, 4, 2); !math.IsNaN(weekly) {
		return weekly
	}
	return w.median(hour, hoursInDay, 14, 3)
}

func (w *Weeks) median(hour, period int64, most, fewest int) float64 {
	var room [14]Code
	known := room[:0]
	for back := range int64(most) {
		age := w.Newest - (hour - (back+1)*period)
		if age < 0 || age >= int64(len(w.Codes)/2) {
			continue
		}
		if code := Code(binary.LittleEndian.Uint16(w.Codes[int64(len(w.Codes))-2*(age+1):])); code != 0 {
			known = append(known, code)
		}
	}
	if len(known) < fewest {
		return math.NaN()
	}
	slices.Sort(known)
	return (known[(len(known)-1)/2].Value() + known[len(known)/2].Value()) / 2
}
