package replica

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/webhook"
	"lagwatch/offsets"
)

// A simReceiver is an HTTP server behind a real webhook notifier. It checks each message that it takes.
type simReceiver struct {
	name       string
	perMinute  int
	answerTime time.Duration
	answer     string // a status line and headers, or empty while it is down
	removed    bool   // from the config

	believes map[string]bool       // the alerts that it has last heard to fire, as "group/name"
	heard    map[string][]*hearing // by group
}

const (
	accepted = "200 OK"
	// sendTimeout is how long a webhook waits for its answer.
	sendTimeout = 10 * time.Second
	// staleAfter is how long the engine trusts its last watermarks, as when it wakes from a pause.
	staleAfter = 5 * offsets.DefaultPoll
)

// A hearing is one message that a receiver took.
type hearing struct {
	Status string
	Reason notifiers.Reason `json:"notification_reason"`
	SentAt time.Time
	Alerts []struct {
		Status           string
		Labels           map[string]string
		StartsAt, EndsAt time.Time
	}

	from       *simProcess
	beganAt    time.Time // when its sender began to connect
	answeredAt time.Time // zero until then
	wasQuick   bool      // it was answered before another message could start beside it
	isSettled  bool      // its sender has had its chance to save that it was sent
	mayRepeat  bool      // a fault came before that
}

// routes lead from a host name to the process and the receiver that it stands for. No name is ever looked up.
var routes sync.Map

type route struct {
	from *simProcess
	to   *simReceiver
}

func init() {
	http.DefaultTransport = &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, _, addr string) (net.Conn, error) {
		r, _ := routes.Load(addr)
		return r.(route).dial()
	}}
}

func (p *simProcess) notifierOf(r *simReceiver) notifiers.Receiver {
	addr := fmt.Sprintf("%s.%s.seed%d.invalid:1", r.name, p.id, p.seed)
	routes.Store(addr, route{p, r})
	p.t.Cleanup(func() { routes.Delete(addr) })
	n, err := webhook.New(webhook.Config{URL: "http://" + addr, PerMinute: r.perMinute})
	p.must(err)
	return n
}

func (r route) dial() (net.Conn, error) {
	p := r.from
	beganAt := time.Now()
	p.countEffect()
	if err := p.awaitRunning(); err != nil {
		return nil, err
	}
	var answer string
	p.change(func() { answer = r.to.answer })
	if answer == "" {
		return nil, errRefused
	}
	client, server := net.Pipe()
	p.background.Go(func() { r.serve(server, answer, beganAt) })
	return client, nil
}

func (r route) serve(conn net.Conn, answer string, beganAt time.Time) {
	defer conn.Close()
	p, h := r.from, &hearing{from: r.from, beganAt: beganAt}
	req, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	body, err := io.ReadAll(req.Body)
	if err != nil || json.Unmarshal(body, h) != nil {
		return
	}
	if answer == accepted {
		p.change(func() { r.to.take(h) })
	}

	time.Sleep(r.to.answerTime)
	if p.awaitRunning() != nil {
		return
	}
	_, err = io.WriteString(conn, "HTTP/1.1 "+answer+"\r\nContent-Length: 0\r\n\r\n")
	p.change(func() {
		h.answeredAt = time.Now()
		h.mayRepeat = h.mayRepeat || err != nil || time.Since(beganAt) >= sendTimeout // its sender had given up on it
	})
}

// take holds a message to what a receiver may believe. It is called under the world's lock.
func (r *simReceiver) take(h *hearing) {
	p, group := h.from, h.Alerts[0].Labels["group"]
	var names []string
	for _, a := range h.Alerts {
		r.believes[group+"/"+a.Labels["alertname"]] = a.Status == "firing"
		names = append(names, a.Status+" "+a.Labels["alertname"])
	}
	p.tell(group, "%s hears from %s of %q, %s: %s", r.name, p.id, group, h.Reason, strings.Join(names, ", "))
	r.settleQuickOnes(h)
	isJustCutOff := time.Since(p.troubledAt) <= inTouchFor && (p.kafkaDown || p.machine.cutOff) // it cannot know that yet
	h.mayRepeat = isJustCutOff || p.resumed != nil || p.dead
	earlier := r.heard[group]
	r.heard[group] = append(earlier, h)
	if group == "" { // lagwatch's own alerts come from each replica, and only the last word on them counts
		return
	}

	fail := func(format string, args ...any) { p.fail(group, r.name+": "+format, args...) }
	if owner := p.kafka.owner(offsets.ShardOf(group, simShards)); p.replica != nil && owner != p.id {
		fail("%s sent a message without a lease; the owner is %s", p.id, owner)
	}
	for _, a := range h.Alerts {
		if a.Status == "resolved" && p.caughtUpAt[group].Before(a.StartsAt.Add(-staleAfter)) {
			fail("%s resolved an alert whose lag never fell", p.id)
		}
	}
	hasWaited := time.Since(h.SentAt) > time.Second // or the engine has only just found that the alert has ended
	if h.Status == "resolved" && hasWaited && p.hasKnownFor(p.firingSince, group, 4) {
		fail("%s sent a resolve while its alert fires", p.id)
	}
	if !strings.Contains(fmt.Sprint(names), "resolved") && p.hasKnownFor(p.silencedSince, group, 1) {
		fail("%s sent a page that is silenced", p.id)
	}
	if slices.ContainsFunc(earlier, func(e *hearing) bool { return e.settled() && !h.SentAt.After(e.SentAt) }) {
		fail("it heard old news again, though that was not in flight")
	}
	if len(earlier) > 0 && r.pagesAgain(earlier[len(earlier)-1], h) {
		fail("it was paged twice for one incident")
	}
}

// settleQuickOnes holds a sender to one message at a time, if the receiver answers at once.
func (r *simReceiver) settleQuickOnes(next *hearing) {
	next.wasQuick = r.perMinute == 0 && time.Since(next.beganAt)+r.answerTime < 50*time.Millisecond
	if !next.wasQuick { // a pause has held it up, so others may have started beside it
		return
	}
	for _, all := range r.heard {
		for _, h := range all {
			if h.from == next.from && h.wasQuick && !h.mayRepeat {
				h.isSettled = true
			}
		}
	}
}

func (h *hearing) settled() bool {
	return h.isSettled || (!h.mayRepeat && !h.answeredAt.IsZero() && time.Since(h.answeredAt) > time.Second)
}

// pagesAgain reports whether an opening follows a page for the same spell of lag.
func (r *simReceiver) pagesAgain(last, h *hearing) bool {
	if h.Reason != notifiers.Opened || last.Status != "firing" || !last.settled() {
		return false
	}
	lastFiredAt := last.Alerts[0].StartsAt
	return !h.from.caughtUpAt[h.Alerts[0].Labels["group"]].After(lastFiredAt.Add(-staleAfter))
}

// noteFault excuses the repeat of what a process has in flight. It is called under the world's lock.
func (w *simWorld) noteFault(p *simProcess) {
	p.troubledAt = time.Now()
	for _, r := range w.receivers {
		for _, all := range r.heard {
			for _, h := range all {
				if h.from == p && !h.settled() {
					h.mayRepeat = true
				}
			}
		}
	}
}
