package kafka

import (
	"net"
	"strings"
	"testing"
)

func TestTheClientIDIsInTheFirstRequestOfEachConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	requests := make(chan string, 100)
	go func() {
		defer close(requests)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			request := make([]byte, 1000)
			size, _ := conn.Read(request)
			requests <- string(request[:size])
			_ = conn.Close()
		}
	}()

	b := newBroker(Security{ClientID: "watcher-7"}, NoBroker, listener.Addr().String())
	_ = b.Ping(t.Context()) // both fail, since nothing answers
	_, _ = b.FetchMetadata(t.Context(), nil)
	b.Close()
	_ = listener.Close()

	count := 0
	for request := range requests {
		count++
		if !strings.Contains(request, "watcher-7") {
			t.Errorf("got %q", request)
		}
	}
	if count < 2 {
		t.Errorf("%d connections", count)
	}
}
