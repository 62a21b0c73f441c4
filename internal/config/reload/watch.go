// Package reload detects changes to the config, rule and secret files.
//
// It watches folders and compares contents, and does not watch only the files themselves, because editors and
// Kubernetes replace a file, or the link to it, rather than write to it.
package reload

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"lagwatch/internal/text/input"
	"lagwatch/rules"
)

const (
	// debounce is how long files must stay unchanged before they are reloaded, so that none is read half written.
	debounce = 300 * time.Millisecond
	// removalDelay is how long they must stay so if something has gone from them. A file that is being written looks
	// like that, and a rule that goes resolves its alerts.
	removalDelay = 5 * time.Second
	// pollEvery is how often files are checked anyway, since some file systems send no events.
	pollEvery = 5 * time.Second
)

// A Stamp is a hash of the names and contents of some files.
type Stamp [sha256.Size]byte

// StampOf hashes the given files, and the rule files in the given folders. A read error is part of the hash.
func StampOf(paths []string) Stamp {
	h := sha256.New()
	for _, path := range paths {
		files, err := rules.Files(path)
		fmt.Fprintln(h, path, err)
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
				continue // reading a pipe or a terminal could wait for ever
			}
			data, err := input.Read(file)
			fmt.Fprintf(h, "%s %v %d %s", file, err, len(data), data)
		}
	}
	return Stamp(h.Sum(nil))
}

// Files are some files, and the way to reload them.
type Files struct {
	Paths      func() []string
	HaveShrunk func() bool // reports whether reloading them now would remove something
	Reload     func()
}

// Changes decides when files that have changed are reloaded.
type Changes struct {
	files    Files
	loaded   Stamp
	previous Stamp     // at the last check
	stableAt time.Time // when that stamp will have lasted long enough to be loaded
}

// NewChanges takes the stamp of the contents that the caller has already loaded.
func NewChanges(loaded Stamp, files Files) *Changes {
	return &Changes{files: files, loaded: loaded, previous: loaded}
}

// Check reloads the files if that is due, or if it is forced. It returns how soon to check again.
func (c *Changes) Check(forced bool) time.Duration {
	current := StampOf(c.files.Paths())
	if current != c.previous && current != c.loaded && !forced {
		c.stableAt = time.Now().Add(debounce)
		if c.files.HaveShrunk() {
			c.stableAt = time.Now().Add(removalDelay)
		}
	}
	c.previous = current

	if forced || (current != c.loaded && !time.Now().Before(c.stableAt)) {
		c.loaded = current
		c.files.Reload()
	}
	if current != c.loaded {
		return debounce
	}
	return pollEvery
}

// Watch checks the files whenever their folders change, and reloads them on each signal, until ctx ends.
func (c *Changes) Watch(ctx context.Context, signals <-chan os.Signal) {
	var events <-chan fsnotify.Event
	var errs <-chan error
	watcher, err := fsnotify.NewWatcher()
	if err == nil { // without a watcher, polling still finds every change
		defer watcher.Close()
		events = watcher.Events
		errs = watcher.Errors
	}

	nextCheck := time.NewTimer(0)
	wait := pollEvery
	for {
		select {
		case <-ctx.Done():
			return
		case <-errs: //nolint:errcheck // polling finds what the watcher missed
			continue
		case <-events:
			if wait > debounce {
				wait = debounce
				nextCheck.Reset(wait)
			}
			continue
		case <-signals:
			wait = c.Check(true)
		case <-nextCheck.C:
			wait = c.Check(false)
		}
		nextCheck.Reset(wait)

		for _, path := range c.files.Paths() {
			if watcher != nil { // Add fails for a path that does not exist yet, which polling will find
				_ = watcher.Add(filepath.Dir(path))
				_ = watcher.Add(path)
			}
		}
	}
}
