package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	defaultClientID = "lagwatch"

	// Timeout bounds one request.
	Timeout = 5 * time.Second
	// maxTimeout bounds JoinGroup and SyncGroup, which wait for the group's other members.
	maxTimeout = 4 * Timeout

	// NoBroker is the id of a broker that is known only by its address, and the leader of a
	// partition that has none.
	NoBroker = -1
)

// A Broker is the connection pool for one address. It is safe for concurrent use.
type Broker struct {
	ID   int32
	Addr string

	security    Security
	formatter   *kmsg.RequestFormatter
	transport   *kafkago.Transport
	versions    atomic.Pointer[kmsg.ApiVersionsResponse] // nil until the broker has been asked
	correlation atomic.Int32
	throttle    throttle
}

// newBroker dials nothing until the first request.
func newBroker(security Security, id int32, addr string) *Broker {
	clientID := cmp.Or(security.ClientID, defaultClientID)
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	transport := &kafkago.Transport{
		ClientID:       clientID,
		Dial:           security.dial, //nolint:forbidigo // the Transport's field, not the function
		SASL:           security.SASL,
		DialTimeout:    Timeout - time.Second, // so that a dial's own error is the one seen
		MetadataTopics: []string{},            // nil would have the pool poll every topic
		MetadataTTL:    time.Hour,             // nothing here uses the pool's own metadata
	}
	return &Broker{ID: id, Addr: addr, security: security, formatter: formatter, transport: transport}
}

// Close ends the idle connections, and forgets which API versions the broker offers.
// The Broker can be used again.
func (b *Broker) Close() {
	b.transport.CloseIdleConnections()
	b.versions.Store(nil)
}

// Ask sends a request and returns its response, which must be of type R.
func Ask[R kmsg.Response](ctx context.Context, b *Broker, req kmsg.Request) (R, error) {
	return AskInto[R](ctx, b, req, nil)
}

// AskInto is [Ask] with a buffer to read the response into. The response is valid until buf is used again.
func AskInto[R kmsg.Response](ctx context.Context, b *Broker, req kmsg.Request, buf *[]byte) (R, error) {
	resp, err := b.request(ctx, req, buf)
	typed, _ := resp.(R) // nil after an error
	return typed, err
}

// request tries once more if the broker hangs up.
func (b *Broker) request(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	if err := b.throttle.wait(ctx); err != nil {
		return nil, err
	}
	timeout := Timeout
	if key := kmsg.Key(req.Key()); key == kmsg.JoinGroup || key == kmsg.SyncGroup {
		timeout = maxTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout) // only a deadline unblocks the socket
	defer cancel()

	resp, err := b.attempt(ctx, req, buf)
	if !isHangUp(err) {
		return resp, err
	}
	// Pooled connections die together, as when the broker restarts, perhaps as another version.
	b.Close()
	return b.attempt(ctx, req, buf)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, syscall.EPIPE) ||
		errors.Is(err, net.ErrClosed)
}

// attempt sends req at the newest version that both sides support.
func (b *Broker) attempt(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	if b.security.Simulated != nil {
		return b.security.Simulated(ctx, req)
	}
	version, err := b.Version(ctx, kmsg.Key(req.Key()))
	if err != nil {
		return nil, err
	}
	req.SetVersion(version)
	return b.roundTrip(ctx, req, buf)
}

func (b *Broker) roundTrip(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	x := &exchange{key: req.Key(), correlation: b.correlation.Add(1)}
	if buf != nil {
		// An exchange that has timed out may still be writing, so the caller gets the buffer back only on success.
		x.response = *buf
		*buf = nil
	}
	// The request has been sent by the time that its response overwrites it.
	x.request = b.formatter.AppendRequest(x.response[:0], req, x.correlation)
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
	b.throttle.note(resp)
	return resp, nil
}
