package store

import (
	"encoding/json"
)

// The kinds of key. Each comment lists the other fields that such a key sets, and then what its value is.
const (
	KindGroup    = "group"    // Cluster, Group: the group's firing alerts, and what each receiver knows of them
	KindHabit    = "habit"    // Cluster, Group: what has been learned of how often the group commits (a memory.Habit)
	KindIncident = "incident" // Cluster, Group: the summary of the group's incident
	KindUnsent   = "unsent"   // Cluster, Group, Name (the serial number): a message that an earlier release had not delivered
	KindNote     = "note"     // Cluster, Group, Receiver, Name: what a notifier remembers, such as a Slack thread
	KindSilence  = "silence"  // Name (the id): a silence
	KindName     = "name"     // Cluster (if the user has named it), Name (a list of brokers): the cluster id that those last reported
	KindCopy     = "copy"     // Cluster, Name (a key, as text): a replica's own copy of that entry of the replicas' topic
)

// A Key names a stored value. A key with a Group belongs to the replica that evaluates that group.
type Key struct{ Kind, Cluster, Group, Receiver, Name string }

// MarshalText returns the key as it is stored: a JSON list of its fields.
func (k Key) MarshalText() ([]byte, error) {
	return json.Marshal([...]string{k.Kind, k.Cluster, k.Group, k.Receiver, k.Name})
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error {
	var fields [5]string
	err := json.Unmarshal(text, &fields)
	*k = Key{Kind: fields[0], Cluster: fields[1], Group: fields[2], Receiver: fields[3], Name: fields[4]}
	return err
}
