package dayfile

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var today = time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)

// expire makes a file of some size for each of some days ago, and gives the days that are left.
func expire(t *testing.T, sizes map[int]int64, surely time.Time) (left []int, err error) {
	f := Open(t.TempDir(), "it", slog.New(slog.DiscardHandler))
	defer f.Close()
	for ago, size := range sizes {
		path := f.Path("a", today.AddDate(0, 0, -ago))
		if size < 0 { // a folder with content cannot be deleted, even by root
			err = os.MkdirAll(filepath.Join(path, "x"), 0o700)
		} else {
			err = os.WriteFile(path, make([]byte, size), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	err = f.Expire(today.Add(time.Hour), surely, Limits{Budget: 10_000, Retention: func(File) time.Duration { return 90 * Day }})
	files, _ := f.List()
	for _, file := range files {
		left = append(left, int(today.Sub(file.Day)/Day))
	}
	return left, err
}

func TestWhatExpires(t *testing.T) {
	for name, test := range map[string]struct {
		sizes   map[int]int64
		surely  time.Time
		want    []int
		wantErr error
	}{
		"what is too old":           {map[int]int64{91: 1, 90: 1}, today, []int{90}, nil},
		"not by a doubtful clock":   {map[int]int64{91: 1, 90: 1}, today.AddDate(0, 0, -100), []int{91, 90}, nil},
		"the oldest of like days":   {map[int]int64{3: 4000, 2: 4000, 1: 4000}, today, []int{2, 1}, nil},
		"nothing for today's storm": {map[int]int64{80: 10, 1: 10, 0: 20_000}, today, []int{80, 1, 0}, ErrFull},
		"a past storm first":        {map[int]int64{80: 10, 1: 9900, 0: 200}, today, []int{80, 0}, nil},
		"all but what cannot go":    {map[int]int64{100: -1, 95: 1, 1: 1}, today, []int{100, 1}, nil},
	} {
		if left, err := expire(t, test.sizes, test.surely); !slices.Equal(left, test.want) || !errors.Is(err, test.wantErr) {
			t.Errorf("%s: %v are left, with %v", name, left, err)
		}
	}
}
