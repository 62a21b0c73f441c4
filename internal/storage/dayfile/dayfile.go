// Package dayfile keeps a folder of files that each cover one day, in UTC, so that expiry is a deletion.
// All writing is done in the background, and a disk that is full or hangs costs only what was to be written.
package dayfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Day is the time that one file covers.
	Day = 24 * time.Hour

	maxWaiting   = 64 << 20 // bytes that wait for the disk
	closeTimeout = 2 * time.Second
)

var errBehind = errors.New("its disk is too slow or hangs")

// A File is one day of one kind, and is named KIND_2026-01-31.
type File struct {
	Path string
	Kind string
	Day  time.Time
	Size int64
}

// A Folder is safe for concurrent use.
type Folder struct {
	dir, what string
	log       *slog.Logger

	undeletable map[string]bool // the files that have been reported as such; only the jobs use this

	mu      sync.Mutex
	jobs    []func() error
	waiting int           // the size of those jobs
	ran     chan struct{} // closed once all jobs have run; nil while none is queued or running
	closed  bool
	err     error
}

// Open touches no disk, so it cannot fail. what names the content in messages.
func Open(dir, what string, log *slog.Logger) *Folder {
	return &Folder{dir: dir, what: what, log: log, undeletable: map[string]bool{}}
}

// Path gives the file of some kind for the day of a time.
func (f *Folder) Path(kind string, at time.Time) string {
	return filepath.Join(f.dir, kind+"_"+at.UTC().Format(time.DateOnly))
}

// Write queues a job that holds about so many bytes, and never waits. Jobs run one at a time, in order.
func (f *Folder) Write(size int, job func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	if f.waiting > maxWaiting {
		f.setErr(errBehind)
		return
	}
	f.waiting += size
	f.jobs = append(f.jobs, job)
	if f.ran == nil {
		f.ran = make(chan struct{})
		go f.run()
	}
}

// run ends when no job is left. It lets go of the lock while it uses the disk.
func (f *Folder) run() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.jobs) > 0 {
		jobs := f.jobs
		f.jobs = nil
		f.waiting = 0

		f.mu.Unlock()
		err := os.MkdirAll(f.dir, 0o700)
		for _, job := range jobs {
			err = cmp.Or(err, job())
		}
		f.mu.Lock()
		f.setErr(err)
	}
	close(f.ran)
	f.ran = nil
}

func (f *Folder) setErr(err error) {
	switch {
	case err != nil && f.err == nil:
		f.log.Error("cannot write "+f.what+", so there will be a gap. Pages are not affected", "error", err)
	case err == nil && f.err != nil:
		f.log.Info("writing " + f.what + " works again")
	}
	f.err = err
}

// Flush waits until the jobs that are queued have run, unless the disk hangs or ctx ends.
func (f *Folder) Flush(ctx context.Context) {
	f.mu.Lock()
	ran := f.ran
	f.mu.Unlock()
	if ran == nil {
		return
	}
	select {
	case <-ran:
	case <-ctx.Done():
	case <-time.After(closeTimeout):
	}
}

// Err says why the last write failed. It is nil while writing works.
func (f *Folder) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return fmt.Errorf("cannot write %s: %w", f.what, f.err)
	}
	return nil
}

// Close waits for the jobs that are queued, unless the disk hangs.
func (f *Folder) Close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.Flush(context.Background())
}

// List gives the files, oldest first. It leaves out any whose name is not one of ours.
func (f *Folder) List() (files []File, err error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		kind, date, _ := strings.Cut(entry.Name(), "_")
		day, badName := time.Parse(time.DateOnly, date)
		info, gone := entry.Info()
		if badName == nil && gone == nil {
			files = append(files, File{Path: filepath.Join(f.dir, entry.Name()), Kind: kind, Day: day, Size: info.Size()})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.Day.Compare(b.Day) })
	return files, err
}
