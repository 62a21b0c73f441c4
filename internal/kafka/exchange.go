package kafka

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go/protocol"
)

// maxResponse bounds one response, in bytes. Metadata for a million partitions is about 50 MB.
const maxResponse = 128 << 20

// An exchange carries one encoded request over a kafka-go connection, by the hook that
// kafka-go made for raw SASL tokens.
type exchange struct {
	key         int16
	correlation int32
	request     []byte
	response    []byte
}

var (
	_ protocol.BrokerMessage = (*exchange)(nil)
	_ protocol.RawExchanger  = (*exchange)(nil)
)

func (x *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(x.key) } //nolint:revive // kafka-go's name

// Required tells kafka-go to use RawExchange at every version.
func (x *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

// Broker turns kafka-go's routing off: the request goes to the address that was given to RoundTrip.
func (x *exchange) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: NoBroker}, nil
}

func (x *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if _, err := conn.Write(x.request); err != nil {
		return nil, err
	}

	var prefix [4]byte
	if _, err := io.ReadFull(conn, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size < 4 || size > maxResponse {
		return nil, fmt.Errorf("a response of %d bytes is outside the limit of %d MiB", size, maxResponse>>20)
	}

	if cap(x.response) < int(size) {
		x.response = make([]byte, size, size+size/8)
	}
	x.response = x.response[:size]
	if _, err := io.ReadFull(conn, x.response); err != nil {
		return nil, err
	}

	if got := int32(binary.BigEndian.Uint32(x.response)); got != x.correlation {
		return nil, fmt.Errorf("response %d does not answer request %d", got, x.correlation)
	}
	return x, nil
}
