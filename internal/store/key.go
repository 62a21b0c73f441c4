package store

import "encoding/json"

// The kinds of key. Each comment lists the other fields that the kind sets.
const (
	KindGroup   = "group"   // Cluster, Group: a policy's record
	KindHabit   = "habit"   // Cluster, Group
	KindUnsent  = "unsent"  // Cluster, Group, Name: a message, by its serial
	KindNote    = "note"    // Cluster, Group, Receiver, Name: what a notifier remembers
	KindSilence = "silence" // Name: its id
	KindName    = "name"    // Name: some brokers, whose last cluster id is the value
)

// A Key names a stored value. One with a Group belongs to whoever judges that group.
type Key struct{ Kind, Cluster, Group, Receiver, Name string }

// MarshalText gives the key as it is stored: a JSON list of its fields.
func (k Key) MarshalText() ([]byte, error) {
	return json.Marshal([...]string{k.Kind, k.Cluster, k.Group, k.Receiver, k.Name})
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error {
	var fields [5]string
	err := json.Unmarshal(text, &fields)
	*k = Key{fields[0], fields[1], fields[2], fields[3], fields[4]}
	return err
}
