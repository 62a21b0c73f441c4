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

	"lagwatch/internal/yamldoc"
	"lagwatch/rules"
)

const (
	// debounce is how long files must stay unchanged before they are reloaded, so that none is read half written.
	debounce = 300 * time.Millisecond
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
			data, err := yamldoc.ReadFile(file)
			fmt.Fprintf(h, "%s %v %d %s", file, err, len(data), data)
		}
	}
	return Stamp(h.Sum(nil))
}

// Watch calls reload whenever the contents at paths differ from those last loaded, and on each signal, until ctx
// ends. loaded is the stamp of the contents that the caller has already loaded.
func Watch(ctx context.Context, loaded Stamp, paths func() []string, signals <-chan os.Signal, reload func()) {
	var events <-chan fsnotify.Event
	var errs <-chan error
	watcher, err := fsnotify.NewWatcher()
	if err == nil { // without a watcher, polling still finds every change
		defer watcher.Close()
		events = watcher.Events
		errs = watcher.Errors
	}

	nextCheck := time.NewTimer(0)
	debouncing := false
	previous := loaded // the stamp at the last check
	for {
		forced := false
		select {
		case <-ctx.Done():
			return
		case <-errs: //nolint:errcheck // polling finds what the watcher missed
			continue
		case <-events:
			if !debouncing {
				debouncing = true
				nextCheck.Reset(debounce)
			}
			continue
		case <-signals:
			forced = true
		case <-nextCheck.C:
		}

		current := StampOf(paths())
		changedAndStable := current != loaded && current == previous
		if forced || changedAndStable {
			loaded = current
			reload()
		}
		previous = current

		debouncing = current != loaded
		if debouncing {
			nextCheck.Reset(debounce)
		} else {
			nextCheck.Reset(pollEvery)
		}

		for _, path := range paths() {
			if watcher != nil { // Add fails for a path that does not exist yet, which polling will find
				_ = watcher.Add(filepath.Dir(path))
				_ = watcher.Add(path)
			}
		}
	}
}
