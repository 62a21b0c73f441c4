package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"

	"lagwatch/internal/text/human"
)

const (
	maxKDCs   = 20
	maxAnswer = 128 << 10 // bytes
	// kdcTimeout is shorter than a connection's to a broker, so that a silent KDC is named as the fault.
	kdcTimeout = 3 * time.Second
	// kdcHeadStart is how long one KDC is asked alone, before the next is asked too.
	kdcHeadStart = 500 * time.Millisecond
)

// An endpoint is one way to reach a KDC.
type endpoint struct{ network, addr string }

type kdcAnswer struct {
	from endpoint
	data []byte
	err  error
}

// ask returns the first answer that one of a realm's KDCs gives. A refusal is a [messages.KRBError].
func (c *client) ask(ctx context.Context, realm string, request interface{ Marshal() ([]byte, error) }) ([]byte, error) {
	data, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	endpoints, err := c.findKDCs(ctx, realm)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan kdcAnswer, len(endpoints))
	var failures []string
	for asked := 0; len(failures) < len(endpoints); {
		var headStart <-chan time.Time
		if asked < len(endpoints) {
			kdc := endpoints[asked]
			go func() { answers <- kdc.ask(ctx, data) }()
			asked++
			headStart = time.After(kdcHeadStart)
		}

		select {
		case <-headStart:
		case answer := <-answers:
			if isFinal(answer.err) {
				c.lastKDC = answer.from
				return answer.data, answer.err
			}
			failures = append(failures, answer.from.describe(answer.err))
		}
	}
	slices.Sort(failures)
	return nil, fmt.Errorf("cannot reach a KDC of the realm %s (%s); %s", realm, human.List(failures, 4), checkKDC)
}

// isFinal reports whether there is no point in asking another KDC.
func isFinal(err error) bool {
	_, isFromKDC := errors.AsType[messages.KRBError](err)
	return err == nil || (isFromKDC && !isRefusal(err, errorcode.KRB_ERR_RESPONSE_TOO_BIG, errorcode.KDC_ERR_SVC_UNAVAILABLE))
}

// findKDCs puts TCP before UDP, since tickets from Active Directory are too large for a datagram.
func (c *client) findKDCs(ctx context.Context, realm string) ([]endpoint, error) {
	isProxy := func(addr string) bool { return strings.Contains(addr, "://") }
	addrs := slices.DeleteFunc(slices.Clone(c.conf.kdcs(realm)), isProxy)
	if len(addrs) == 0 && c.conf.mayAskDNS() {
		addrs = lookUpKDCs(ctx, realm)
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("no KDC is known for the realm %s; give it a line kdc = HOST:PORT under [realms] in %s, "+
			"or give another file with --sasl-krb5-conf-file, or sasl.krb5_conf_file", realm, c.conf.source)
	}

	var endpoints []endpoint
	for _, network := range []string{"tcp", "udp"} {
		for _, addr := range addrs[:min(len(addrs), maxKDCs)] {
			endpoints = append(endpoints, endpoint{network, withPort(addr)})
		}
	}
	if i := slices.Index(endpoints, c.lastKDC); i > 0 {
		endpoints = slices.Concat(endpoints[i:], endpoints[:i])
	}
	return endpoints, nil
}

func lookUpKDCs(ctx context.Context, realm string) (addrs []string) {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	_, records, _ := net.DefaultResolver.LookupSRV(ctx, "kerberos", "tcp", realm+".") // a failure has the same cure as no record
	for _, record := range records {
		addrs = append(addrs, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
	}
	return addrs
}

// withPort also drops the protocol that Heimdal allows before an address.
func withPort(addr string) string {
	addr = strings.TrimPrefix(strings.TrimPrefix(addr, "tcp/"), "udp/")
	if _, _, err := net.SplitHostPort(addr); err == nil {
		return addr
	}
	return net.JoinHostPort(strings.Trim(addr, "[]"), "88")
}

func (e endpoint) ask(ctx context.Context, request []byte) kdcAnswer {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, e.network, e.addr)
	if err != nil {
		return kdcAnswer{from: e, err: err}
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	roundTrip := overTCP
	if e.network == "udp" {
		roundTrip = overUDP
	}
	data, err := roundTrip(conn, request)
	var refusal messages.KRBError
	if err == nil && refusal.Unmarshal(data) == nil {
		err = refusal
	}
	return kdcAnswer{e, data, err}
}

func overTCP(conn net.Conn, request []byte) ([]byte, error) {
	header := binary.BigEndian.AppendUint32(nil, uint32(len(request)))
	if _, err := conn.Write(slices.Concat(header, request)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(conn, header); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header)
	if size > maxAnswer {
		return nil, errMalformed
	}
	answer := make([]byte, size)
	_, err := io.ReadFull(conn, answer)
	return answer, err
}

func overUDP(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	answer := make([]byte, 1<<16)
	size, err := conn.Read(answer)
	return answer[:size], err
}

func (e endpoint) describe(err error) string {
	reason := "no answer"
	switch {
	case errors.As(err, new(*net.DNSError)):
		reason = "its name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		reason = "connection refused"
	case errors.Is(err, errMalformed):
		reason = "it does not answer as a KDC does"
	}
	return fmt.Sprintf("%s over %s: %s", e.addr, strings.ToUpper(e.network), reason)
}
