package app

import (
	"net"
	"net/http"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxConnections keeps HTTP clients from using up the file descriptors that Kafka and the receivers need.
// It is a quarter of the lowest limit that systems commonly set.
const maxConnections = 256

// A connectionLimit makes room for a new connection by closing the one that has done nothing for longest.
// Refusing the new one would let idle clients shut out the health checks.
type connectionLimit struct {
	mu           sync.Mutex
	idle, active *simplelru.LRU[net.Conn, struct{}]
}

func newConnectionLimit() *connectionLimit {
	// Each has room for the new connection too. They fail only for a size below 1.
	idle, _ := simplelru.NewLRU[net.Conn, struct{}](maxConnections+1, nil)
	active, _ := simplelru.NewLRU[net.Conn, struct{}](maxConnections+1, nil)
	return &connectionLimit{idle: idle, active: active}
}

// note is an [http.Server]'s ConnState.
func (l *connectionLimit) note(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasIdle := l.idle.Remove(conn)
	wasActive := l.active.Remove(conn)
	switch {
	case state == http.StateNew:
		l.makeRoom()
		l.idle.Add(conn, struct{}{})
	case !wasIdle && !wasActive: // it has been closed to make room
	case state == http.StateActive:
		l.active.Add(conn, struct{}{})
	case state == http.StateIdle:
		l.idle.Add(conn, struct{}{})
	}
}

func (l *connectionLimit) makeRoom() {
	if l.idle.Len()+l.active.Len() < maxConnections {
		return
	}
	from := l.idle
	if l.active.Len() > l.idle.Len() { // requests that never finish must not keep the room either
		from = l.active
	}
	oldest, _, _ := from.RemoveOldest()
	go func() { _ = oldest.Close() }() // closing TLS can wait for the client
}
