package offsets

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/segmentio/kafka-go"
)

// explain turns a failure to reach a broker into what happened and what to try.
func explain(err error) string {
	var dns *net.DNSError
	switch {
	case errors.As(err, &dns):
		return "its name does not resolve; check the spelling, and this host's DNS"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused; check that Kafka is running and listens on that port"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "no answer in time; check that it is a Kafka listener, and that no firewall is in the way"
	case isHangUp(err):
		return "it hung up; check that it is a PLAINTEXT Kafka listener, with neither TLS nor SASL"
	default:
		return err.Error() + "; check that it is a PLAINTEXT Kafka listener that this host can reach"
	}
}

// unreachable describes a failed request to a broker that the cluster's metadata named.
func unreachable(id int32, b *broker, err error) error {
	return fmt.Errorf("broker %d, at %s by its advertised.listeners: %s", id, b.addr, explain(err))
}

// refusal describes an error code that a broker gave for __consumer_offsets.
func refusal(code int16) error {
	if kafka.Error(code) == kafka.TopicAuthorizationFailed {
		return errors.New("access to " + offsetsTopic + " is denied; grant lagwatch Read on that topic")
	}
	return fmt.Errorf("the broker answered %q (error %d)", kafka.Error(code).Title(), code)
}
