package slacktest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// A socket is one connection in Socket Mode.
type socket struct {
	*websocket.Conn
	appToken     string
	acknowledged chan string // the ids of envelopes
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	if s.isFull() {
		_ = conn.WriteJSON(answer{"type": "disconnect", "reason": "too_many_websockets"}) // it is closed either way
		return
	}
	_ = conn.WriteJSON(answer{"type": "hello"}) // if this fails, so does the read below
	own := &socket{Conn: conn, appToken: r.FormValue("ticket"), acknowledged: make(chan string, 100)}
	go own.ping()

	s.mu.Lock()
	s.sockets = append(s.sockets, own)
	s.mu.Unlock()
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if conn.ReadJSON(&ack) != nil {
			break
		}
		own.acknowledged <- ack.ID
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == own })
}

// SetOtherSockets says how many sockets the app has from elsewhere. Slack turns away those beyond its 10.
func (s *Server) SetOtherSockets(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = count
}

func (s *Server) isFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.others+len(s.sockets) >= 10
}

// ping goes on until the socket is closed. A client that gets no pings connects again.
func (s *socket) ping() {
	for s.WriteControl(websocket.PingMessage, nil, time.Time{}) == nil {
		time.Sleep(5 * time.Second)
	}
}

func (s *Server) openSockets() []*socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sockets)
}

// AwaitSockets waits until the open sockets are those of some app tokens, oldest first.
func (s *Server) AwaitSockets(appTokens ...string) {
	s.t.Helper()
	s.Until(fmt.Sprintf("sockets for %q", appTokens), func() bool {
		return slices.EqualFunc(s.openSockets(), appTokens, func(open *socket, token string) bool { return open.appToken == token })
	})
}

// HangUp closes every socket without a word.
func (s *Server) HangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.sockets {
		_ = open.Close() // it may have closed already
	}
	s.sockets = nil
}

// A Click is the payload with which Slack tells of one.
type Click map[string]any

// Press gives the click on a button or a menu's option, by a user whose id is U- and then the name.
// It is not yet delivered.
func (s *Server) Press(m Message, label, user string) Click {
	s.t.Helper()
	controls := m.controls()
	i := slices.IndexFunc(controls, func(c control) bool { return c.Text.Text == label })
	if i < 0 {
		s.t.Fatalf("there is no %s in %q", label, m)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clicks++

	pressed := controls[i]
	action := answer{"type": pressed.Type, "action_id": pressed.ActionID, "block_id": "b1", "action_ts": fmt.Sprintf("2.%06d", s.clicks)}
	if pressed.Type == "button" {
		action["value"] = pressed.Value
	} else {
		action["selected_option"] = answer{"text": pressed.Text, "value": pressed.Value}
	}
	return Click{
		"type":      "block_actions",
		"user":      answer{"id": "U-" + user, "username": user, "name": user},
		"channel":   answer{"id": channelID, "name": strings.TrimPrefix(Channel, "#")},
		"container": answer{"type": "message", "channel_id": channelID, "message_ts": m.TS, "thread_ts": cmp.Or(m.ThreadTS, m.TS)},
		"message":   answer{"type": "message", "ts": m.TS, "text": m.Text, "blocks": m.Blocks},
		"actions":   []answer{action},
	}
}

// Deliver sends a click to one of the open sockets, counted from the oldest. It returns once that is acknowledged,
// which must be within Slack's 3 s.
func (s *Server) Deliver(click Click, to int) {
	s.t.Helper()
	s.Until("a socket", func() bool { return len(s.openSockets()) > to })
	open, id := s.openSockets()[to], rand.Text()
	if err := open.WriteJSON(answer{"type": "interactive", "envelope_id": id, "payload": click}); err != nil {
		s.t.Fatal(err)
	}
	select {
	case got := <-open.acknowledged:
		if got != id {
			s.t.Fatalf("the envelope %s was acknowledged as %s", id, got)
		}
	case <-time.After(3 * time.Second):
		s.t.Fatal("the envelope was not acknowledged within 3 s")
	}
}
