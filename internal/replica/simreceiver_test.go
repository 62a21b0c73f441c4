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

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/webhook"
	"lagwatch/offsets"
)

// A simReceiver is an HTTP server behind a real webhook notifier. It checks each message that it takes.
type simReceiver struct {
	name        string
	perMinute   int
	answerTime  time.Duration
	answer      string // a status line and headers, or empty while it is down
	hearsStorms bool

	// These are what the config says of it.
	removed          bool
	renames, secrets int
	movedAt          time.Time // when its secret was last replaced

	believes map[string]belief     // the alerts that it has last heard to fire, by fingerprint
	pages    map[string]*hearing   // the last message of each that is open, by its key
	heard    map[string][]*hearing // by group
}

type belief struct{ group, severity string }

const (
	accepted = "200 OK"
	// sendTimeout is how long a webhook waits for its answer.
	sendTimeout = 10 * time.Second
	// staleAfter is how long the engine trusts its last watermarks, as when it wakes from a pause.
	staleAfter = 5 * offsets.DefaultPoll
)

// A hearing is one message that a receiver took.
type hearing struct {
	Status, GroupKey string
	GroupLabels      map[string]string
	Reason           notifiers.Reason `json:"notification_reason"`
	SentAt           time.Time
	Alerts           []struct {
		Status, Fingerprint string
		Labels, Annotations map[string]string
		StartsAt, EndsAt    time.Time
	}

	from       *simProcess
	beganAt    time.Time // when its sender began to connect
	answeredAt time.Time // zero until then
	wasQuick   bool      // it was answered before another message could start beside it
	isSettled  bool      // its sender has had its chance to save that it was sent
	isUnsaved  bool      // nothing could be saved then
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
	addr := fmt.Sprintf("%s.%s.seed%d.invalid:1", strings.ReplaceAll(r.name, "/", "-"), p.id, p.seed)
	routes.Store(addr, route{p, r})
	p.t.Cleanup(func() { routes.Delete(addr) })
	n, err := webhook.New(webhook.Config{URL: "http://" + addr, PerMinute: r.perMinute})
	p.must(err)
	n.Traits = notifiers.Traits{Address: fmt.Sprint(r.name, r.secrets), HearsStorms: r.hearsStorms}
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

// group is the key of its storm, if it is about one.
func (h *hearing) group() string {
	if h.Alerts[0].Labels["storm"] != "" {
		return h.GroupKey[strings.Index(h.GroupKey, alerting.StormPrefix) : len(h.GroupKey)-len(`"}`)]
	}
	return h.GroupLabels["group"]
}

func (h *hearing) incident() string { return h.Alerts[0].Annotations[notifiers.IncidentAnnotation] }

// take holds a message to what a receiver may believe. It is called under the world's lock.
func (r *simReceiver) take(h *hearing) {
	p, group := h.from, h.group()
	var names []string
	for _, a := range h.Alerts {
		r.believes[a.Fingerprint] = belief{group, a.Labels["severity"]}
		if a.Status != "firing" {
			delete(r.believes, a.Fingerprint)
		}
		names = append(names, a.Status+" "+a.Labels["alertname"])
	}
	p.tell(group, "%s hears from %s of %s, %s: %s", r.name, p.id, h.GroupKey, h.Reason, strings.Join(names, ", "))
	r.settleQuickOnes(h)
	isJustCutOff := time.Since(p.troubledAt) <= inTouchFor && (p.kafkaDown || p.machine.cutOff) // it cannot know that yet
	h.mayRepeat = isJustCutOff || p.resumed != nil || p.dead
	earlier, page := r.heard[group], r.pages[h.GroupKey]
	h.isUnsaved = p.diskFault != ""
	for _, e := range earlier { // it is still in flight, and its shard has moved
		e.mayRepeat = e.mayRepeat || (e.isUnsaved && e.from != p && p.diskFaultAt.Before(e.beganAt) && h.isUnsaved)
	}
	r.heard[group] = append(earlier, h)
	r.pages[h.GroupKey] = h
	if h.Status == "resolved" {
		delete(r.pages, h.GroupKey)
	}
	if group == "" { // lagwatch's own alerts come from each replica, and only the last word on them counts
		return
	}

	fail := func(format string, args ...any) { p.fail(group, r.name+": "+format, args...) }
	if owner := p.kafka.owner(offsets.ShardOf(group, simShards)); p.replica != nil && owner != p.id {
		fail("%s sent a message without a lease; the owner is %s", p.id, owner)
	}
	if h.incident() == "" {
		fail("a message has no incident's id")
	}
	if alerting.IsStorm(group) {
		r.checkStorm(page, h, fail)
	} else {
		r.checkGroup(page, h, fail)
	}
	if !r.movedAt.IsZero() { // both addresses lead here
		return
	}
	if slices.ContainsFunc(earlier, func(e *hearing) bool { return e.settled() && !h.SentAt.After(e.SentAt) }) {
		fail("it heard old news again, though that was not in flight")
	}
	if len(earlier) > 0 && r.pagesAgain(earlier[len(earlier)-1], h) {
		fail("it was paged twice for one incident")
	}
}

// checkGroup is given the last message of the same page, which is nil unless that was open.
func (r *simReceiver) checkGroup(page, h *hearing, fail func(string, ...any)) {
	p, group := h.from, h.group()
	for _, a := range h.Alerts {
		since := a.StartsAt.Add(-staleAfter)
		if a.Status == "resolved" && a.Annotations["resolution"] != "removed" && p.caughtUpAt[group].Before(since) {
			fail("%s resolved an alert whose lag never fell", p.id)
		}
		if h.Status == "resolved" && p.wellAt[group].Before(since) {
			fail("%s closed a page whose records still wait", p.id)
		}
	}
	if page != nil && page.incident() != h.incident() && p.wellAt[group].Before(page.Alerts[0].StartsAt.Add(-staleAfter)) {
		fail("the incident %s has become %s", page.incident(), h.incident())
	}
	hasWaited := time.Since(h.SentAt) > time.Second // or the engine has only just found that the alert has ended
	if h.Status == "resolved" && hasWaited && p.hasKnownFor(p.firingSince, group, 4) && r.movedAt.IsZero() && !strings.Contains(r.name, "/") && !r.removed {
		fail("%s sent a resolve while its alert fires", p.id)
	}
	if h.Status == "firing" && p.hasKnownFor(p.silencedSince, group, 1) {
		fail("%s sent a group that is silenced as firing", p.id)
	}
	if h.Status == "firing" && p.lag[group] == 0 && p.hasKnownFor(p.wellSince, group, 1) {
		fail("%s sent a group that is well as firing", p.id)
	}
}

// checkStorm goes by the groups that the storm's last message has named.
func (*simReceiver) checkStorm(page, h *hearing, fail func(string, ...any)) {
	if page == nil || h.Status == "firing" {
		return
	}
	_, named, _ := strings.Cut(page.Alerts[0].Annotations["description"], "Groups: ")
	for group := range strings.SplitSeq(strings.TrimSuffix(named, "."), ", ") {
		if h.from.lag[group] > 0 && h.from.wellAt[group].Before(page.Alerts[0].StartsAt.Add(-staleAfter)) {
			fail("%s closed a storm while %s is still behind", h.from.id, group)
		}
	}
}

// A mistake is a false belief, and how long it may last once the faults have ended.
type mistake struct {
	text    string
	allowed time.Duration
}

// mistakes gives them by group. It is called under the world's lock.
func (r *simReceiver) mistakes(w *simWorld) map[string]mistake {
	slowest := time.Duration(len(w.groups)-len(simGroups)) * 6 * time.Second // for a storm, at ten messages a minute
	untilTold, untilClosed := 8*time.Minute+slowest, 18*time.Minute+slowest
	believed, isInStorm := map[belief]bool{}, false
	found := map[string]mistake{}
	for _, b := range r.believes {
		believed[b] = true
		if !alerting.IsStorm(b.group) && w.lag[b.group] < map[string]int64{"warning": 1, "critical": 2}[b.severity] {
			found[b.group] = mistake{fmt.Sprint("still believes in ", b), untilClosed}
		}
	}
	for key, h := range r.pages {
		isInStorm = isInStorm || alerting.IsStorm(h.group())
		isTrue := w.lag[h.group()] > 0 || (alerting.IsStorm(h.group()) && slices.ContainsFunc(w.groups, func(g string) bool { return w.lag[g] > 0 }))
		if !isTrue {
			found[h.group()] = mistake{"still has the page " + key, untilClosed}
		}
	}
	for _, group := range w.groups {
		isOwn := policy.TeamOf(r.name) == "" || policy.TeamOf(r.name) == w.config.owner
		lacks := (w.lag[group] > 0 && !believed[belief{group, "warning"}]) || (w.lag[group] > 1 && !believed[belief{group, "critical"}])
		if lacks && isOwn && !isInStorm {
			found[group] = mistake{"has not heard all that fires on " + group, untilTold}
		}
	}
	return found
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
	return !alerting.IsStorm(h.group()) && !h.from.caughtUpAt[h.group()].After(lastFiredAt.Add(-staleAfter))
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
