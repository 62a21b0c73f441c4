package offsets

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID       = "lagwatch"
	requestTimeout = 5 * time.Second
	// maxResponse bounds one reply. Metadata for a million partitions is about 50 MB.
	maxResponse = 128 << 20
)

// spoken is the range of versions that lagwatch can send, by API key.
var spoken = map[kmsg.Key]struct{ oldest, newest int16 }{
	kmsg.Fetch:                     {4, 12}, // 12 is the last that takes topic names
	kmsg.ListOffsets:               {2, 7},
	kmsg.Metadata:                  {4, 12}, // below 4, asking for a topic can create it
	kmsg.ListGroups:                {0, 5},
	kmsg.OffsetFetch:               {2, 8}, // 2 is the first that gives all of a group's topics
	kmsg.DescribeGroups:            {0, 5},
	kmsg.ConsumerGroupDescribe:     {0, 0},
	kmsg.ShareGroupDescribe:        {1, 1},
	kmsg.StreamsGroupDescribe:      {0, 0},
	kmsg.DescribeShareGroupOffsets: {0, 0},
	kmsg.DescribeProducers:         {0, 0},
	kmsg.ListTransactions:          {0, 0},
	kmsg.DescribeTransactions:      {0, 0},
}

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// A broker is the connection pool for one address. kafka-go dials and pools, but does
// not route: it hides internal topics, and learns brokers only from the bootstrap list.
type broker struct {
	id          int32
	addr        string
	config      *Config
	transport   *kafka.Transport
	versions    atomic.Pointer[kmsg.ApiVersionsResponse]
	correlation atomic.Int32
}

// newBroker takes an id of -1 for an address that was given, and not found in the metadata.
func newBroker(config *Config, id int32, addr string) *broker {
	return &broker{id: id, addr: addr, config: config, transport: &kafka.Transport{
		ClientID:       clientID,
		Dial:           config.dial, //nolint:forbidigo // the Transport's field, not the function
		SASL:           config.SASL,
		DialTimeout:    requestTimeout - time.Second, // so that a dial's own error is the one seen
		MetadataTopics: []string{},                   // nil would have the pool poll every topic
		MetadataTTL:    time.Hour,                    // nothing here uses the pool's own metadata
	}}
}

func (b *broker) close() { b.transport.CloseIdleConnections() }

// request sends req at the newest version that both sides speak. If buf is not nil,
// the response is read into it and is valid until buf is used again.
func (b *broker) request(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout) // only a deadline unblocks the socket
	defer cancel()
	resp, err := b.attempt(ctx, req, buf)
	if isHangUp(err) {
		// Pooled connections die together, as when the broker restarts, perhaps as another version.
		b.close()
		b.versions.Store(nil)
		resp, err = b.attempt(ctx, req, buf)
	}
	return resp, err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, net.ErrClosed)
}

// ask is request with the response's type, for those that need no buffer.
func ask[R kmsg.Response](ctx context.Context, b *broker, req kmsg.Request) (R, error) {
	resp, err := b.request(ctx, req, nil)
	typed, _ := resp.(R)
	return typed, err
}

func (b *broker) attempt(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	version, err := b.version(ctx, kmsg.Key(req.Key()))
	if err != nil {
		return nil, err
	}
	req.SetVersion(version)
	return b.roundTrip(ctx, req, buf)
}

var errNotOffered = errors.New("it offers no version that lagwatch speaks")

// version gives the newest of a request that both sides speak.
func (b *broker) version(ctx context.Context, key kmsg.Key) (int16, error) {
	offered := b.versions.Load()
	if offered == nil {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		// kafka-go has asked too, but clamps the answer to the versions that it knows.
		resp, err := b.roundTrip(ctx, kmsg.NewPtrApiVersionsRequest(), nil)
		if err != nil {
			return 0, err
		}
		offered = resp.(*kmsg.ApiVersionsResponse)
		b.versions.Store(offered)
	}
	for _, api := range offered.ApiKeys {
		if version := min(api.MaxVersion, spoken[key].newest); api.ApiKey == key.Int16() && version >= max(api.MinVersion, spoken[key].oldest) {
			return version, nil
		}
	}
	return 0, fmt.Errorf("%w of %s", errNotOffered, key.Name())
}

func (b *broker) roundTrip(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	x := &exchange{key: req.Key(), correlation: b.correlation.Add(1)}
	x.request = formatter.AppendRequest(nil, req, x.correlation)
	if buf != nil {
		// An exchange that is given up may still be writing, so it keeps the buffer.
		x.response, *buf = *buf, nil
	}
	if _, err := b.transport.RoundTrip(ctx, kafka.TCP(b.addr), x); err != nil {
		return nil, err
	}
	if buf != nil {
		*buf = x.response
	}

	resp := req.ResponseKind()
	body := readFields(x.response)
	body.Int32() // correlation id
	body.flexible = resp.IsFlexible()
	body.skipTags()
	if err := resp.ReadFrom(body.Src); err != nil {
		return nil, fmt.Errorf("bad %s response: %w", kmsg.NameForKey(req.Key()), err)
	}
	return resp, nil
}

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

func (x *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

// Broker picks id -1, which is the address given to RoundTrip.
func (x *exchange) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: -1}, nil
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
