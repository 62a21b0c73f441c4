package reload

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestAStampFollowsNamesAndContentsAlone(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "a.yaml"), filepath.Join(dir, "b.yaml")
	last := StampOf([]string{dir})
	expect := func(changes bool, what string) {
		t.Helper()
		stamp := StampOf([]string{dir})
		if (stamp != last) != changes {
			t.Errorf("%s should change the stamp: %t", what, changes)
		}
		last = stamp
	}

	write(t, first, "one")
	expect(true, "a new file")
	write(t, first, "one")
	must(t, os.Chtimes(first, time.Unix(1, 0), time.Unix(1, 0)))
	expect(false, "writing the same again")
	write(t, first, "two")
	expect(true, "new contents of the same size")
	write(t, filepath.Join(dir, "notes.txt"), "no rules")
	expect(false, "a file that holds no rules")
	must(t, os.Rename(first, second))
	expect(true, "a new name")
	must(t, os.RemoveAll(dir))
	expect(true, "a folder that has gone")
}

// A watched is one file that has been loaded, and whose changes the test checks for by hand.
type watched struct {
	*Changes
	t         *testing.T
	path      string
	hasShrunk bool
	reloads   int
}

func watch(t *testing.T) *watched {
	w := &watched{t: t, path: filepath.Join(t.TempDir(), "rules.yaml")}
	write(t, w.path, "first")
	w.Changes = NewChanges(StampOf([]string{w.path}), Files{
		Paths:      func() []string { return []string{w.path} },
		HaveShrunk: func() bool { return w.hasShrunk },
		Reload:     func() { w.reloads++ },
	})
	return w
}

// after lets scripted time pass, and checks. It wants so many reloads in all, and the next check so soon.
func (w *watched) after(wait time.Duration, reloads int, next time.Duration) {
	w.t.Helper()
	time.Sleep(wait)
	if got := w.Check(false); got != next || w.reloads != reloads {
		w.t.Errorf("%d reloads, and the next check in %s; want %d and %s", w.reloads, got, reloads, next)
	}
}

func TestAFileIsReloadedOnceItHasStoppedChanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t)
		w.after(time.Hour, 0, pollEvery)
		write(t, w.path, "half")
		w.after(0, 0, debounce)
		write(t, w.path, "half, and the rest")
		w.after(debounce, 0, debounce)
		w.after(debounce-1, 0, debounce)
		w.after(1, 1, pollEvery)
		w.after(time.Hour, 1, pollEvery)
	})
}

func TestARemovalWaitsLongerAndCanBeTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t)
		w.hasShrunk = true
		write(t, w.path, "")
		w.after(0, 0, debounce)
		write(t, w.path, "first")
		w.after(removalDelay, 0, pollEvery)

		write(t, w.path, "")
		w.after(0, 0, debounce)
		w.after(removalDelay-1, 0, debounce)
		w.after(1, 1, pollEvery)
	})
}

func TestAForcedCheckReloadsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t)
		w.Check(true)
		w.after(0, 1, pollEvery)
		w.hasShrunk = true
		write(t, w.path, "")
		w.Check(true)
		w.after(0, 2, pollEvery)
	})
}

// The watcher reads from the system, which scripted time cannot wait for. The test waits only for the watcher itself.
func TestWatchReloadsOnEachSignalUntilItsContextEnds(t *testing.T) {
	w := watch(t)
	ctx, stop := context.WithCancel(t.Context())
	signals := make(chan os.Signal)
	var watching sync.WaitGroup
	watching.Go(func() { w.Watch(ctx, signals) })
	signals <- syscall.SIGHUP
	signals <- syscall.SIGHUP
	stop()
	watching.Wait()
	if w.reloads != 2 {
		t.Errorf("two signals gave %d reloads", w.reloads)
	}
}
