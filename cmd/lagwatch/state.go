package main

import (
	"cmp"
	"crypto/sha256"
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

// defaultDataDir differs by clusters, so that one user can run several lagwatches. It is empty for a user with no home.
func defaultDataDir(sources []offsets.Config) string {
	base := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); base == "" && err == nil {
		base = filepath.Join(home, ".local", "state")
	} else if base == "" {
		return ""
	}
	var clusters []string
	for _, s := range sources {
		clusters = append(clusters, cmp.Or(s.Cluster, strings.Join(slices.Sorted(slices.Values(s.Brokers)), ",")))
	}
	slices.Sort(clusters)
	return filepath.Join(base, "lagwatch", fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(clusters, "\n"))))[:12])
}

// openState goes on without a store where none could be made on a full disk, or in a folder that nobody chose.
func (r *runner) openState(chosen string, sources []offsets.Config, externalURL string) (*dispatch.Dispatcher, error) {
	log := r.log
	var disk store.Disk
	var state store.Changes
	var err error
	switch dir := cmp.Or(chosen, defaultDataDir(sources)); {
	case r.dryRun:
	case dir == "":
		err = fmt.Errorf("%w: the user has no home", store.ErrCannotCreate)
	default:
		disk, state, err = store.OpenFile(dir)
		if err == nil {
			log.Info("keeping state", "dir", dir)
		}
	}
	switch full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG); {
	case errors.Is(err, store.ErrCannotCreate) && (full || chosen == ""):
		log.Error("state is kept in memory only, so a restart will announce open incidents again; give a --data-dir with free space", "error", err)
		disk = store.Missing{Reason: err}
	case errors.Is(err, store.ErrCannotCreate):
		return nil, fmt.Errorf("%w; give a --data-dir that lagwatch may write to", err)
	case err != nil:
		return nil, err
	}
	if r.replicas.Group != "" {
		return dispatch.NewReplica(store.New(disk, log), state, externalURL, log)
	}
	return dispatch.New(store.New(disk, log), state, externalURL, log)
}
