package offsets

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

// chooseMethod gives Auto while there is nothing to tell by, as on a cluster that has no groups yet.
func chooseMethod(ctx context.Context, config *Config, l *layout) (Method, error) {
	switch {
	case config.Method == FromTopic && l.denied:
		return Auto, errDenied
	case config.Method != Auto:
		return config.Method, nil
	case l.denied:
		return ByPolling, nil
	}
	for id, addr := range l.brokers {
		b := newBroker(config, id, addr)
		method := askMethod(ctx, b, l)
		b.Close()
		if method != Auto {
			return method, nil
		}
	}
	if l.topics[offsetsTopic] != nil {
		return Auto, errors.New("no broker answers for " + offsetsTopic + "; check that they are up, and that this host can reach their advertised.listeners")
	}
	return Auto, nil
}

func askMethod(ctx context.Context, b *kafka.Broker, l *layout) Method {
	if l.topics[offsetsTopic] == nil {
		// Groups without the topic mean that it is hidden, unless the first has only just made it.
		if groups, _ := listGroups(ctx, b, false); len(groups) > 0 {
			if again, err := fetchLayout(ctx, b, l); err == nil && again.topics[offsetsTopic] == nil {
				return ByPolling
			}
		}
		return Auto
	}
	// Any broker checks the right to read before it looks at who leads.
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{{Topic: offsetsTopic, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	resp, err := kafka.Ask[*kmsg.FetchResponse](ctx, b, req)
	if err != nil || len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return Auto
	}
	switch kafkago.Error(resp.Topics[0].Partitions[0].ErrorCode) {
	case kafkago.TopicAuthorizationFailed, kafkago.InvalidTopic, kafkago.PolicyViolation:
		return ByPolling
	default:
		return FromTopic
	}
}

// refusal describes an error code that a broker gave for __consumer_offsets, or for a group.
func refusal(code int16) error {
	if kafkago.Error(code) == kafkago.TopicAuthorizationFailed {
		return errDenied
	}
	return fmt.Errorf("the broker answered %q (error %d)", kafkago.Error(code).Title(), code)
}

var errDenied = errors.New("access to " + offsetsTopic + " is denied; grant lagwatch Read on that topic")

// newBroker takes an id of -1 for an address that was given, and not found in the metadata.
func newBroker(config *Config, id int32, addr string) *kafka.Broker {
	return kafka.NewBroker(kafka.Security{TLS: config.TLS, SASL: config.SASL}, id, addr)
}
