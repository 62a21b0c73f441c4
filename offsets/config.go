package offsets

import (
	"crypto/tls"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/sasl"
)

// Config says how to read a cluster. Only Brokers is required.
type Config struct {
	Brokers []string // HOST:PORT of any brokers; the rest are found through them
	Cluster string   // its name in alerts; by default Kafka's cluster id

	TLS  func() (*tls.Config, error) // called for each connection; nil for none
	SASL sasl.Mechanism              // nil for none

	Method         Method
	Groups, Topics Filter
	Poll           time.Duration // the time between watermark polls; by default DefaultPoll
	History        time.Duration // of older commits only each partition's last is given; by default an hour

	// Lease makes this one of several replicas, which reads the topic, and only the shards given to
	// [Source.Assign]. While it gives an error for one, that shard goes blind for that reason.
	Lease func(shard int32) error

	// Patient has Open succeed when no broker answers. The source then reports that as
	// blindness, and goes on trying.
	Patient bool
	Log     *slog.Logger // by default nothing is logged
}

// Method says where commits and members are read from.
type Method uint8

// The methods.
const (
	Auto      Method = iota // FromTopic, unless the topic is hidden or may not be read
	FromTopic               // __consumer_offsets
	ByPolling               // ListGroups, OffsetFetch and the group describes
)

// A Filter passes the names that match Include and not Exclude. A nil pattern has no say.
type Filter struct{ Include, Exclude *regexp.Regexp }

func (f Filter) passes(name []byte) bool {
	return (f.Include == nil || f.Include.Match(name)) && (f.Exclude == nil || !f.Exclude.Match(name))
}

// narrow gives members with only the topics that pass.
func (f Filter) narrow(members []Member) []Member {
	if f == (Filter{}) {
		return members
	}
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		m.Assigned = maps.Clone(m.Assigned)
		m.Subscribed = slices.Clone(m.Subscribed)
		maps.DeleteFunc(m.Assigned, func(topic string, _ []int32) bool { return !f.passes([]byte(topic)) })
		m.Subscribed = slices.DeleteFunc(m.Subscribed, func(topic string) bool { return !f.passes([]byte(topic)) })
	}
	return members
}
