package kafka

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxGreeting bounds a listener's first answer, which lists its API versions.
const maxGreeting = 64 << 10

var (
	errWantsTLS = errors.New("it expects TLS")
	errNotKafka = errors.New("it does not answer as Kafka does")
)

// A tlsError is a failure to set up TLS, as opposed to what was then said over it.
type tlsError struct{ error }

func (e tlsError) Unwrap() error { return e.error }

// dial does TLS itself, with settings that are read anew each time, so that certificates can rotate.
func (c Security) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil || c.TLS == nil {
		return &guardedConn{Conn: conn}, err
	}
	settings, err := c.TLS()
	if err == nil {
		settings = settings.Clone()
		if settings.ServerName == "" {
			settings.ServerName, _, _ = net.SplitHostPort(addr)
		}
		secured := tls.Client(conn, settings)
		err = secured.HandshakeContext(ctx)
		if err == nil {
			return &guardedConn{Conn: secured}, nil
		}
	}
	_ = conn.Close() // the handshake's failure is the one to report
	return nil, tlsError{err}
}

// Greet sends a request before any login, since under TLS 1.3 a refused certificate shows only then.
func (b *Broker) Greet(ctx context.Context) error {
	conn, err := b.security.dial(ctx, "tcp", b.Addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = conn.SetDeadline(time.Now().Add(Timeout))
	if err == nil {
		_, err = conn.Write(formatter.AppendRequest(nil, kmsg.NewPtrApiVersionsRequest(), 0))
	}
	_, answer := conn.Read(make([]byte, 1))
	return cmp.Or(answer, err)
}

// A guardedConn makes up for two things that kafka-go lacks: a deadline on the SASL exchange,
// and a check of a listener's first answer before it allocates what that asks for.
type guardedConn struct {
	net.Conn
	greeting *bytes.Reader // nil until it has been read
	refused  error         // kafka-go reads on after an error
}

func (c *guardedConn) SetDeadline(t time.Time) error {
	if t.IsZero() {
		t = time.Now().Add(2 * Timeout)
	} else if limit := time.Now().Add(longestExchange); t.After(limit) {
		t = limit
	}
	return c.Conn.SetDeadline(t)
}

func (c *guardedConn) Read(p []byte) (int, error) {
	if c.greeting == nil {
		greeting, err := readGreeting(c.Conn)
		c.greeting = bytes.NewReader(greeting)
		c.refused = err
	}
	if c.refused != nil {
		return 0, c.refused
	}
	if c.greeting.Len() > 0 {
		return c.greeting.Read(p)
	}
	return c.Conn.Read(p)
}

func readGreeting(conn io.Reader) ([]byte, error) {
	const tlsAlert, headerSize = 0x15, 8
	frame := make([]byte, 4)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(frame)
	if frame[0] == tlsAlert {
		return nil, errWantsTLS
	} else if size < 4 || size > maxGreeting {
		return nil, errNotKafka
	}
	frame = append(frame, make([]byte, size)...)
	if _, err := io.ReadFull(conn, frame[4:]); err != nil {
		return nil, err
	}
	if kmsg.NewPtrApiVersionsResponse().ReadFrom(frame[headerSize:]) != nil {
		return nil, errNotKafka
	}
	return frame, nil
}
