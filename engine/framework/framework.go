// Package framework knows Kafka's clients and frameworks by the names that they choose: for their members, and for the
// topics to which they pass the records that fail.
package framework

import (
	"regexp"
	"strings"
)

// A Kind is a client library, or a framework that hides one.
type Kind uint8

// The kinds. A library is known only while its members have its default client id.
const (
	Unknown Kind = iota
	Java
	Librdkafka
	KafkaPython
	Aiokafka
	KafkaJS
	GoClient // sarama, franz-go or kafka-go
	Connect
	Streams
	ShareGroup
	SelfAssigned // it commits without joining its group, as Flink does
)

// A Framework is what runs a group's consumers.
type Framework struct {
	Kind      Kind
	Connector string // the name of a Kafka Connect sink
}

// defaultClientIDs are tried from the top.
var defaultClientIDs = []struct {
	kind    Kind
	pattern *regexp.Regexp
}{
	{Connect, regexp.MustCompile(`^connector-consumer-(.+)-\d+$`)},
	{Streams, regexp.MustCompile(`-StreamThread-\d+-consumer$`)},
	{Java, regexp.MustCompile(`^consumer-(.+-)?\d+$|^console-consumer$`)},
	{Librdkafka, regexp.MustCompile(`^rdkafka$`)},
	{KafkaPython, regexp.MustCompile(`^kafka-python-`)},
	{Aiokafka, regexp.MustCompile(`^aiokafka-`)},
	{KafkaJS, regexp.MustCompile(`^kafkajs$`)},
	{GoClient, regexp.MustCompile(`^(sarama|kgo)$|segmentio/kafka-go\)$`)},
}

// Of recognises a framework by the client id of one of its members.
func Of(clientID string) Framework {
	for _, known := range defaultClientIDs {
		switch {
		case !known.pattern.MatchString(clientID):
		case known.kind == Connect:
			return Framework{Kind: Connect, Connector: known.pattern.FindStringSubmatch(clientID)[1]}
		default:
			return Framework{Kind: known.kind}
		}
	}
	return Framework{}
}

// ConnectGroupPrefix comes before a sink's name in the id of its group.
const ConnectGroupPrefix = "connect-"

// A Group is what Kafka shows of a group, apart from its members' client ids.
type Group struct {
	ID           string
	IsShare      bool
	ShowsMembers bool // its members are what commits for it, though it may have none at present
}

// RunBy gives a group's framework. client is that of the last member that was seen, or nil if none was, as when a connector has failed.
func (g Group) RunBy(client *Framework) Framework {
	connector, mayBeSink := strings.CutPrefix(g.ID, ConnectGroupPrefix)
	switch {
	case g.IsShare:
		return Framework{Kind: ShareGroup}
	case client == nil && mayBeSink:
		return Framework{Kind: Connect, Connector: connector}
	case !g.ShowsMembers:
		return Framework{Kind: SelfAssigned}
	case client == nil:
		return Framework{}
	default:
		return *client
	}
}

// String gives the value of the annotation "framework".
func (f Framework) String() string {
	switch f.Kind {
	case Connect:
		return "Kafka Connect"
	case Streams:
		return "Kafka Streams"
	default:
		return ""
	}
}

// MaySendPollInterval reports whether the rebalance timeout that its members give Kafka can be how long they may go
// between two polls. Other clients have a setting for that timeout alone.
func (k Kind) MaySendPollInterval() bool { return k != Aiokafka && k != KafkaJS && k != GoClient }

// IsRepartition reports whether a topic is one that Kafka Streams keeps for ever, and purges as soon as it has read it.
func IsRepartition(topic string) bool { return strings.HasSuffix(topic, "-repartition") }
