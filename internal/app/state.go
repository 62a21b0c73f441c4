package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"syscall"
	"time"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/store"
	"lagwatch/internal/storage/timeline"
)

// maxOpenWait is how long a start waits for the state file. Reading even a large one takes far less.
const maxOpenWait = 15 * time.Second

// An openedDisk is where a run keeps its state, and what it found there.
type openedDisk struct {
	dir    string // empty unless the state file could be opened for writing
	disk   store.Disk
	state  store.Changes
	damage string // what became of a damaged file; empty if there was none
	err    error  // the run must not go on
}

// openState returns a dispatcher that holds what the last run stored.
func (p *Process) openState(ctx context.Context) (d *dispatch.Dispatcher, damage string, err error) {
	opened := openDiskInTime(func() openedDisk { return p.openDisk(ctx) })
	if opened.err != nil {
		return nil, "", opened.err
	}
	p.server.makeToken(opened.dir, p.log)

	s := store.New(opened.disk, p.log)
	s.Probe()
	if opened.damage != "" {
		s.Write(opened.state, nil)
	}
	newDispatcher := dispatch.New
	if p.replicas.Group != "" {
		newDispatcher = dispatch.NewReplica
	}
	d, err = newDispatcher(s, opened.state, p.URL(), p.log)
	if dir := p.dataDir(); err == nil && dir != "" && p.options.DryRun == nil {
		d.KeepPastIn(openArchive(dir, p.options.History.Or(p.config.History), p.log))
	}
	return d, opened.damage, err
}

// openArchive gives the incidents a fifth of the budget.
func openArchive(dir string, keep config.History, log *slog.Logger) *dispatch.Archive {
	forIncidents := int64(keep.Budget) / 5
	limits := history.Limits{Retention: time.Duration(keep.Retention), Budget: int64(keep.Budget) - forIncidents}
	return &dispatch.Archive{
		History:   history.Open(filepath.Join(dir, "history"), limits, log),
		Incidents: timeline.OpenLog(filepath.Join(dir, "incidents"), time.Duration(keep.IncidentRetention), forIncidents, log),
	}
}

// dataDir is empty if there is none.
func (p *Process) dataDir() string {
	return cmp.Or(p.options.DataDir, p.config.DataDir, defaultDataDir(p.sources))
}

func (p *Process) closeState() {
	if err := p.dispatcher.Close(); err != nil {
		p.log.Error("cannot close the stored state", "error", err)
	}
}

// openDiskInTime goes on without a disk that hangs.
func openDiskInTime(open func() openedDisk) openedDisk {
	result := make(chan openedDisk, 1)
	go func() { result <- open() }()
	select {
	case opened := <-result:
		return opened
	case <-time.After(maxOpenWait):
		return inMemory(fmt.Errorf("the state file was not read within %s; mend its disk, and restart lagwatch", maxOpenWait))
	}
}

func inMemory(reason error) openedDisk { return openedDisk{disk: store.Missing{Reason: reason}} }

// openDisk opens the state file. Paging matters more than remembering, so the run goes on whatever is wrong with
// the disk. It stops for a mistake of the user's, such as a second lagwatch in the same folder.
func (p *Process) openDisk(ctx context.Context) (opened openedDisk) {
	if p.options.DryRun != nil {
		return opened
	}
	chosenDir := cmp.Or(p.options.DataDir, p.config.DataDir)
	dir := p.dataDir()
	if dir == "" {
		return inMemory(errors.New("the user has no home; give a --data-dir"))
	}

	if chosenDir == "" {
		adoptDataDir(ctx, dir, p.sources, p.log)
	}

	var err error
	opened.disk, opened.state, err = store.OpenFile(dir)
	if errors.Is(err, store.ErrDamaged) {
		aside, renameErr := store.SetAside(dir, time.Now())
		if renameErr != nil {
			return inMemory(fmt.Errorf("%w, and cannot be set aside (%w); move it away, and restart lagwatch", err, renameErr))
		}
		salvaged := store.Salvage(aside)
		opened.damage = fmt.Sprintf("%v, and has been set aside as %s. Of its entries, %d were whole and are kept. Check the silences. "+
			"An open incident whose entry was lost is announced again, and if its group has recovered, its page must be closed by hand.",
			err, aside, len(salvaged))
		p.log.Error(opened.damage)
		opened.disk, _, err = store.OpenFile(dir)
		opened.state = salvaged
	}

	switch {
	case err == nil:
		opened.dir = dir
		p.log.Info("keeping state", "dir", dir)
	case !errors.Is(err, store.ErrUnwritable):
		opened.err = err
	case chosenDir != "" && errors.Is(err, syscall.ENOTDIR):
		opened.err = fmt.Errorf("%w; give a --data-dir that lagwatch may write to", err)
	}
	return opened
}
