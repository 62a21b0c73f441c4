package dispatch

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
)

// ClusterID returns the cluster id that some brokers last gave, or "" if they never gave one. If id is not empty,
// it is stored first. A cluster that has no name of its own can then keep its name while it cannot be reached.
func (d *Dispatcher) ClusterID(brokers []string, id string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := brokerList(brokers)
	if id != "" && id != d.clusterIDs[list] {
		d.clusterIDs[list] = id
		d.store.Write(store.Changes{{Kind: store.KindName, Name: list}: []byte(id)}, nil)
	}
	return d.clusterIDs[list]
}

// NoteName stores the name that the user has given the cluster of some brokers, by which a later run can know its state.
func (d *Dispatcher) NoteName(name string, brokers []string, id string) {
	d.store.Write(store.Changes{{Kind: store.KindName, Cluster: name, Name: brokerList(brokers)}: []byte(id)}, nil)
}

// brokerList is the name of a key of the kind [store.KindName].
func brokerList(brokers []string) string {
	return strings.Join(slices.Sorted(slices.Values(brokers)), ",")
}

// SavedGroups lists those that an earlier run watched in a cluster, or in any if its name is empty.
// It must be called before the cluster's loop is made.
func (d *Dispatcher) SavedGroups(cluster string) (groups []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, saved := range d.saved {
		if cluster == "" || cluster == name {
			groups = slices.AppendSeq(groups, maps.Keys(saved.groups))
		}
	}
	return groups
}

// Retire resolves the open incidents of a loop that has stopped for good.
func (d *Dispatcher) Retire(loop *pipeline.Loop) {
	loop.Retire(time.Now().UTC())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loops = slices.DeleteFunc(d.loops, func(other *pipeline.Loop) bool { return other == loop })
}

// RetireUnclaimed resolves the stored incidents of the clusters that have no loop, and so are no longer watched.
func (d *Dispatcher) RetireUnclaimed() error {
	d.mu.Lock()
	clusters := slices.Sorted(maps.Keys(d.saved))
	d.mu.Unlock()
	return d.retireSaved(clusters)
}

// retireSaved makes a loop for each cluster, only to resolve the incidents that were saved for it.
func (d *Dispatcher) retireSaved(clusters []string) error {
	for _, cluster := range clusters {
		loop, err := d.NewLoop(engine.Config{Cluster: cluster})
		if err != nil {
			return err
		}
		d.Retire(loop)
	}
	return nil
}
