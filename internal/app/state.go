package app

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"lagwatch/internal/dispatch"
	"lagwatch/internal/store"
	"lagwatch/offsets"
)

// openState returns a dispatcher that holds what the last run stored.
func (p *Process) openState() (*dispatch.Dispatcher, error) {
	disk, state, err := p.openDisk()
	if err != nil {
		return nil, err
	}
	if p.replicas.Group != "" {
		return dispatch.NewReplica(store.New(disk, p.log), state, p.URL(), p.log)
	}
	return dispatch.New(store.New(disk, p.log), state, p.URL(), p.log)
}

func (p *Process) closeState() {
	if err := p.dispatcher.Close(); err != nil {
		p.log.Error("cannot close the stored state", "error", err)
	}
}

// openDisk opens the state file. Paging matters more than remembering, so the run goes on without a file if none
// can be created because the disk is full, or because the default folder cannot be written to.
func (p *Process) openDisk() (store.Disk, store.Changes, error) {
	if p.options.DryRun != nil {
		return nil, nil, nil
	}
	chosenDir := cmp.Or(p.options.DataDir, p.config.DataDir)
	dir := cmp.Or(chosenDir, defaultDataDir(p.sources))
	disk, state, err := openStateFile(dir)
	switch {
	case err == nil:
		p.log.Info("keeping state", "dir", dir)
		return disk, state, nil
	case !errors.Is(err, store.ErrCannotCreate):
		return nil, nil, err
	case chosenDir == "" || isDiskFull(err):
		p.log.Error("state is kept in memory only, so a restart will announce open incidents again; "+
			"give a --data-dir with free space", "error", err)
		return store.Missing{Reason: err}, nil, nil
	default:
		return nil, nil, fmt.Errorf("%w; give a --data-dir that lagwatch may write to", err)
	}
}

func openStateFile(dir string) (store.Disk, store.Changes, error) {
	if dir == "" {
		return nil, nil, fmt.Errorf("%w: the user has no home", store.ErrCannotCreate)
	}
	return store.OpenFile(dir)
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// defaultDataDir is named after a hash of the clusters, so that one user can run several lagwatches. The hash must
// not change, or an upgrade would lose the state. The result is empty for a user with no home folder.
func defaultDataDir(sources []offsets.Config) string {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		base = filepath.Join(home, ".local", "state")
	}

	var clusters []string
	for _, s := range sources {
		brokers := strings.Join(slices.Sorted(slices.Values(s.Brokers)), ",")
		clusters = append(clusters, cmp.Or(s.Cluster, brokers))
	}
	slices.Sort(clusters)
	hash := sha256.Sum256([]byte(strings.Join(clusters, "\n")))
	return filepath.Join(base, "lagwatch", hex.EncodeToString(hash[:6]))
}
