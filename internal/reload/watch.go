// Package reload tells when files have changed, however they were replaced.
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
	// A change counts once the files have stood for this long, so that one is not read half written.
	settle = 300 * time.Millisecond
	// Some file systems send no events.
	pollEvery = 5 * time.Second
)

// A Stamp stands for the contents of some files.
type Stamp [sha256.Size]byte

// StampOf covers files, and the rule files in folders.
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

// Watch calls reload when the contents at paths are no longer what was loaded, and on each signal.
// It watches folders and compares contents, because editors and Kubernetes replace files, or the links to them.
func Watch(ctx context.Context, loaded Stamp, paths func() []string, signals <-chan os.Signal, reload func()) {
	var events <-chan fsnotify.Event
	var errs <-chan error
	watcher, err := fsnotify.NewWatcher()
	if err == nil { // otherwise polling will do
		defer watcher.Close()
		events = watcher.Events
		errs = watcher.Errors
	}
	look, soon := time.NewTimer(0), false
	for seen := loaded; ; {
		forced := false
		select {
		case <-ctx.Done():
			return
		case <-errs: //nolint:errcheck // the periodic look covers what is missed
			continue
		case <-events:
			if !soon {
				soon = true
				look.Reset(settle)
			}
			continue
		case <-signals:
			forced = true
		case <-look.C:
		}
		current := StampOf(paths())
		if forced || (current == seen && current != loaded) {
			loaded = current
			reload()
		}
		seen = current
		soon = current != loaded
		if soon {
			look.Reset(settle)
		} else {
			look.Reset(pollEvery)
		}
		for _, path := range paths() {
			if watcher != nil { // one that is missing for now is found by polling
				_ = watcher.Add(filepath.Dir(path))
				_ = watcher.Add(path)
			}
		}
	}
}
