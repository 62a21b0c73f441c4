package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/incident"
)

// ClusterID returns the cluster id that some brokers last gave, or "" if they never gave one. If id is not empty,
// it is stored first. A cluster that has no name of its own can then keep its name while it cannot be reached.
func (d *Dispatcher) ClusterID(brokers []string, id string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := store.Key{Kind: store.KindName, Name: brokerList(brokers)}
	d.noteID(key, id)
	for other, id := range d.clusterIDs {
		if other.Name == key.Name { // it may have had a name then
			return cmp.Or(d.clusterIDs[key], id)
		}
	}
	return ""
}

func (d *Dispatcher) noteID(key store.Key, id string) {
	if known, isKnown := d.clusterIDs[key]; (id != "" && id != known) || (!isKnown && key.Cluster != "") {
		d.clusterIDs[key] = id
		d.store.Write(store.Changes{key: []byte(id)}, nil)
	}
}

// NoteName stores the name that the user has given the cluster of some brokers, by which a later run can know its state.
func (d *Dispatcher) NoteName(name string, brokers []string, id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.noteID(store.Key{Kind: store.KindName, Cluster: name, Name: brokerList(brokers)}, id)
}

// Recognise gives a cluster the state that it saved under another name, unless that is among the names in use.
// It goes by Kafka's id or, while that is unknown, by the brokers. It must be called before the cluster's loop is made.
func (d *Dispatcher) Recognise(name string, brokers []string, id string, inUse []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, knownID := range d.clusterIDs {
		former := cmp.Or(key.Cluster, knownID)
		isSame := id == knownID && id != ""
		if id == "" || knownID == "" {
			isSame = key.Name == brokerList(brokers)
		}
		saved := d.saved[former]
		if !isSame || saved == nil || former == name || former == noCluster || slices.Contains(inUse, former) || len(d.savedOf(name).records) > 0 {
			continue
		}
		delete(d.saved, former)
		delete(d.clusterIDs, key)
		d.store.Write(store.Changes{key: nil}, nil)
		d.notes.forget(func(cluster, _ string) bool { return cluster == former })
		maps.Copy(saved.entries, d.savedOf(name).entries)
		d.store.Write(d.rename(saved.entries, name), nil)
		return d.restoreAll(saved.entries)
	}
	return nil
}

// rename moves some entries to a cluster's present name, and has the silences follow. It gives the changes to store.
func (d *Dispatcher) rename(entries store.Changes, cluster string) store.Changes {
	changes, formerNames := store.Changes{}, map[string]bool{}
	for key, value := range maps.Clone(entries) {
		moved := key
		moved.Cluster = cluster
		if key == moved || key.Cluster == noCluster {
			continue
		}
		if entries[moved] == nil {
			entries[moved], changes[moved] = value, value
		}
		delete(entries, key)
		changes[key] = nil
		formerNames[key.Cluster] = true
	}
	for former := range formerNames {
		d.log.Info("the cluster has been renamed, and keeps its state", "from", former, "to", cluster)
		d.extendSilences(former, cluster)
	}
	return changes
}

// brokerList is the name of a key of the kind [store.KindName].
func brokerList(brokers []string) string {
	return strings.Join(slices.Sorted(slices.Values(brokers)), ",")
}

// SavedGroups lists those that an earlier run watched in a cluster, or in any if none had that name.
// It must be called before the cluster's loop is made.
func (d *Dispatcher) SavedGroups(cluster string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	groups := map[string]bool{}
	for name, saved := range d.saved {
		for key := range saved.entries {
			wasSeen := key.Kind == store.KindGroup || (key.Kind == store.KindHabit && saved.habits[key.Group].UnseenSince == 0)
			if wasSeen && alerting.IsAboutGroup(key.Group) && (cluster == name || d.saved[cluster] == nil) {
				groups[key.Group] = true
			}
		}
	}
	return slices.Collect(maps.Keys(groups))
}

// Retire resolves the open incidents of a loop that has stopped for good.
func (d *Dispatcher) Retire(loop *pipeline.Loop) {
	loop.Retire(time.Now().UTC())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loops = slices.DeleteFunc(d.loops, func(other *pipeline.Loop) bool { return other == loop })
}

// stepRetired lets time pass for the clusters that are no longer watched, whose closings may have yet to be sent.
func (d *Dispatcher) stepRetired(now time.Time) {
	d.mu.Lock()
	settings, retired := d.settings, maps.Clone(d.desks)
	for _, loop := range d.loops {
		delete(retired, loop.Cluster())
	}
	d.mu.Unlock()
	delete(retired, noCluster)
	for _, desk := range retired {
		desk.Use(func(b *incident.Book) {
			b.Configure(settings)
			b.Step(now, nil)
		})
	}
}

// RetireUnclaimed resolves the stored incidents of the clusters that have no loop, and so are no longer watched.
func (d *Dispatcher) RetireUnclaimed() error {
	d.mu.Lock()
	clusters := slices.DeleteFunc(slices.Sorted(maps.Keys(d.saved)), func(cluster string) bool { return d.desks[cluster] != nil })
	d.mu.Unlock()
	for _, cluster := range clusters {
		loop, err := d.NewLoop(engine.Config{Cluster: cluster})
		if err != nil {
			return err
		}
		d.Retire(loop)
	}
	return nil
}
