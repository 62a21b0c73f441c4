package dayfile

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"
)

// ErrFull says that nothing more should be written today, since that could be only at the cost of the past.
var ErrFull = errors.New("today has used up its share of the budget; raise history.budget")

// Limits say what a folder keeps.
type Limits struct {
	Budget    int64                    // bytes
	Retention func(File) time.Duration // 0 for a kind that the caller does not know, which stays
}

// Expire deletes the files whose day ended longer than their retention before surely, a time that has surely come.
//
// If the others exceed the budget, it goes on with the large and old ones. Today's stay, and they can push the past out of
// only half the budget. It returns ErrFull once they take more than that, and the budget is used up. It must be called from a job.
func (f *Folder) Expire(now, surely time.Time, limits Limits) error {
	files, err := f.List()
	if err != nil {
		return err
	}

	var past []File
	var pastSize, todaySize int64
	for _, file := range files {
		retention, end := limits.Retention(file), file.Day.Add(Day)
		switch {
		case retention == 0:
		case surely.Sub(end) >= retention:
			f.remove(file)
		case file.Day.Equal(now.Truncate(Day)):
			todaySize += file.Size
		default:
			past = append(past, file)
			pastSize += file.Size
		}
	}

	// So one large day goes before many small ones. A day in the future is from a wrong clock.
	burden := func(file File) float64 {
		return float64(file.Size) * float64(now.Sub(file.Day).Abs()) / float64(limits.Retention(file))
	}
	slices.SortStableFunc(past, func(a, b File) int { return cmp.Compare(burden(b), burden(a)) })
	for _, file := range past {
		if pastSize+min(todaySize, limits.Budget/2) > limits.Budget {
			f.remove(file)
			pastSize -= file.Size // even if it stays, no other file must pay for it
		}
	}
	if pastSize+todaySize > limits.Budget {
		return ErrFull
	}
	return nil
}

// remove reports a failure once. That costs only disk space, so writing goes on.
func (f *Folder) remove(file File) {
	err := os.Remove(file.Path)
	if err != nil && !f.undeletable[file.Path] {
		f.undeletable[file.Path] = true
		f.log.Warn("cannot delete an old file of "+f.what+"; delete it by hand", "error", err)
	}
}
