package kafkatest

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// StandIn runs a broker that answers as a test tells it to, for services that cannot be started here, and returns its address.
// It offers the requests that have a version in versions, up to that. answer may be called on any goroutine.
func StandIn(t testing.TB, versions map[kmsg.Key]int16, answer func(kmsg.Request) kmsg.Response) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })

	offer := &kmsg.ApiVersionsResponse{}
	for key, version := range versions {
		offer.ApiKeys = append(offer.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MaxVersion: version})
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveStandIn(conn, *offer, answer)
		}
	}()
	return listener.Addr().String()
}

// serveStandIn knows only the versions without tagged fields.
func serveStandIn(conn net.Conn, offer kmsg.ApiVersionsResponse, answer func(kmsg.Request) kmsg.Response) {
	defer conn.Close()
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}

		req := kmsg.RequestForKey(int16(binary.BigEndian.Uint16(frame)))
		req.SetVersion(int16(binary.BigEndian.Uint16(frame[2:])))
		clientIDSize := max(0, int(int16(binary.BigEndian.Uint16(frame[8:]))))
		var resp kmsg.Response = &offer
		if req.Key() != int16(kmsg.ApiVersions) {
			if req.ReadFrom(frame[10+clientIDSize:]) != nil {
				return
			}
			resp = answer(req)
		}

		resp.SetVersion(req.GetVersion())
		body := resp.AppendTo(frame[4:8:8])                                                       // after the correlation id
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)) // the next read fails too
	}
}

// StandInBroker describes a stand-in in metadata.
func StandInBroker(id int32, addr string) kmsg.MetadataResponseBroker {
	parsed := netip.MustParseAddrPort(addr)
	return kmsg.MetadataResponseBroker{NodeID: id, Host: parsed.Addr().String(), Port: int32(parsed.Port())}
}
