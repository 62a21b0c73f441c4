package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"lagwatch/internal/storage/store"
	"lagwatch/offsets"
)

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

// identifyWithin bounds the wait for the clusters' ids. Without those, a folder is known by its brokers' addresses.
const identifyWithin = 3 * time.Second

// adoptDataDir is for a default folder that does not exist yet, as after a broker or a cluster was added. If a folder beside it
// holds the state of one of the same clusters, and is not in use, it gets the new name. Of several, the last written does.
func adoptDataDir(ctx context.Context, dir string, sources []offsets.Config, log *slog.Logger) {
	others, _ := os.ReadDir(filepath.Dir(dir)) // there are none on a first start
	if info, err := os.Stat(dir); (err == nil && info.IsDir()) || len(others) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, identifyWithin)
	defer cancel()
	ids := make([]string, len(sources))
	var asking sync.WaitGroup
	for i, source := range sources {
		asking.Go(func() { ids[i] = offsets.Identify(ctx, source) })
	}

	states := make([]store.Changes, len(others))
	writtenAt := make([]time.Time, len(others))
	for i, other := range others { // side by side, since each one that is in use takes a second to tell
		asking.Go(func() {
			if state, at, err := store.Peek(filepath.Join(filepath.Dir(dir), other.Name())); err == nil {
				states[i], writtenAt[i] = state, at
			}
		})
	}
	asking.Wait()

	var found string
	var foundAt time.Time
	for i, other := range others {
		for j, source := range sources {
			if writtenAt[i].After(foundAt) && holdsCluster(states[i], source, ids[j]) {
				found, foundAt = filepath.Join(filepath.Dir(dir), other.Name()), writtenAt[i]
			}
		}
	}
	if found != "" && os.Rename(found, dir) == nil {
		log.Info("the clusters are given differently than before, so their state has moved", "from", found, "to", dir)
	}
}

// holdsCluster knows a cluster by its name, or else by its id, since it may have been renamed. id may be empty.
func holdsCluster(state store.Changes, source offsets.Config, id string) bool {
	isOwnBroker := func(addr string) bool { return slices.Contains(source.Brokers, addr) }
	for key, value := range state {
		switch {
		case source.Cluster != "" && key.Cluster == source.Cluster:
			return true
		case key.Kind != store.KindName:
		case id != "" && id == string(value):
			return true
		case id == "" && slices.ContainsFunc(strings.Split(key.Name, ","), isOwnBroker):
			return true
		}
	}
	return false
}
