// Package kafka sends Kafka requests to one broker, and explains why one could not be reached.
package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID = "lagwatch"
	// Timeout bounds one request.
	Timeout         = 5 * time.Second
	longestExchange = 4 * Timeout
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

	// Only replicas send these.
	kmsg.FindCoordinator: {1, 3},
	kmsg.JoinGroup:       {4, 9}, // 4 is the first that gives a member its id before it waits
	kmsg.SyncGroup:       {2, 5},
	kmsg.Heartbeat:       {2, 4},
	kmsg.LeaveGroup:      {2, 5},
	kmsg.CreateTopics:    {2, 7},
	kmsg.DescribeConfigs: {1, 4},
	kmsg.Produce:         {3, 9},
}

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// Security is how to connect. Its zero value is plain text.
type Security struct {
	TLS  func() (*tls.Config, error) // called for each connection
	SASL sasl.Mechanism
}

// A Broker is the connection pool for one address. kafka-go dials and pools, but does
// not route: it hides internal topics, and learns brokers only from the bootstrap list.
type Broker struct {
	ID   int32
	Addr string

	security    Security
	transport   *kafkago.Transport
	versions    atomic.Pointer[kmsg.ApiVersionsResponse]
	correlation atomic.Int32
}

// NewBroker dials nothing until the first request.
func NewBroker(security Security, id int32, addr string) *Broker {
	return &Broker{ID: id, Addr: addr, security: security, transport: &kafkago.Transport{
		ClientID:       clientID,
		Dial:           security.dial, //nolint:forbidigo // the Transport's field, not the function
		SASL:           security.SASL,
		DialTimeout:    Timeout - time.Second, // so that a dial's own error is the one seen
		MetadataTopics: []string{},            // nil would have the pool poll every topic
		MetadataTTL:    time.Hour,             // nothing here uses the pool's own metadata
	}}
}

// Close ends the idle connections. The broker can be used again.
func (b *Broker) Close() { b.transport.CloseIdleConnections() }

// Request sends req at the newest version that both sides speak. If buf is not nil,
// the response is read into it and is valid until buf is used again.
func (b *Broker) Request(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	limit := Timeout
	if key := kmsg.Key(req.Key()); key == kmsg.JoinGroup || key == kmsg.SyncGroup { // these wait for the other members
		limit = longestExchange
	}
	ctx, cancel := context.WithTimeout(ctx, limit) // only a deadline unblocks the socket
	defer cancel()
	resp, err := b.attempt(ctx, req, buf)
	if isHangUp(err) {
		// Pooled connections die together, as when the broker restarts, perhaps as another version.
		b.Close()
		b.versions.Store(nil)
		resp, err = b.attempt(ctx, req, buf)
	}
	return resp, err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, net.ErrClosed)
}

// Ask is Request with the response's type, for those that need no buffer.
func Ask[R kmsg.Response](ctx context.Context, b *Broker, req kmsg.Request) (R, error) {
	resp, err := b.Request(ctx, req, nil)
	typed, _ := resp.(R)
	return typed, err
}

func (b *Broker) attempt(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	version, err := b.Version(ctx, kmsg.Key(req.Key()))
	if err != nil {
		return nil, err
	}
	req.SetVersion(version)
	return b.roundTrip(ctx, req, buf)
}

// ErrNotOffered is for a request that the broker does not have.
var ErrNotOffered = errors.New("it offers no version that lagwatch speaks")

// Version gives the newest of a request that both sides speak.
func (b *Broker) Version(ctx context.Context, key kmsg.Key) (int16, error) {
	offered := b.versions.Load()
	if offered == nil {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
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
	return 0, fmt.Errorf("%w of %s", ErrNotOffered, key.Name())
}

func (b *Broker) roundTrip(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	x := &exchange{key: req.Key(), correlation: b.correlation.Add(1)}
	x.request = formatter.AppendRequest(nil, req, x.correlation)
	if buf != nil {
		// An exchange that is given up may still be writing, so it keeps the buffer.
		x.response, *buf = *buf, nil
	}
	if _, err := b.transport.RoundTrip(ctx, kafkago.TCP(b.Addr), x); err != nil {
		return nil, err
	}
	if buf != nil {
		*buf = x.response
	}

	resp := req.ResponseKind()
	body := kbin.Reader{Src: x.response}
	body.Int32() // correlation id
	if resp.IsFlexible() {
		kmsg.SkipTags(&body)
	}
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
