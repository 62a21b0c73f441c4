package email

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

// A mailServer stands in for an SMTP server that misbehaves to order. cmd/lagwatch tests against a real one.
type mailServer struct {
	addr string

	mu      sync.Mutex
	replies map[string]string // by a command's line or its verb, "greeting" or "."; "hang" and "close" do that
	heard   []string
	mails   []receivedMail
}

type receivedMail struct {
	to   []string
	text string
}

var usualReplies = map[string]string{
	"greeting": "220 ready",
	"EHLO":     "250-hello\r\n250 AUTH PLAIN",
	"AUTH":     "235 welcome",
	"DATA":     "354 go on",
}

func startMailServer(t *testing.T, replies map[string]string) *mailServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &mailServer{addr: listener.Addr().String(), replies: replies}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(textproto.NewConn(conn))
		}
	}()
	return s
}

func (s *mailServer) serve(conn *textproto.Conn) {
	defer conn.Close()
	var mail receivedMail
	for line, err := "greeting", error(nil); err == nil; {
		reply := s.replyTo(line, &mail)
		if reply == "close" {
			return
		}
		if reply != "hang" {
			_ = conn.PrintfLine("%s", reply)
		}
		if !strings.HasPrefix(reply, "354") {
			line, err = conn.ReadLine()
			continue
		}
		var text []byte
		text, err = conn.ReadDotBytes()
		mail.text = string(text)
		line = "."
	}
}

func (s *mailServer) replyTo(line string, mail *receivedMail) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, line)
	verb, _, _ := strings.Cut(line, " ")
	reply := cmp.Or(s.replies[line], s.replies[verb], usualReplies[verb], "250 ok")
	switch {
	case reply[0] == '4' || reply[0] == '5':
	case verb == "RCPT":
		mail.to = append(mail.to, strings.Trim(line[len("RCPT TO:"):], "<>"))
	case verb == ".":
		s.mails = append(s.mails, *mail)
	}
	return reply
}

func (s *mailServer) setReplies(replies map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = replies
}

func (s *mailServer) received() []receivedMail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mails)
}

func open(addr string) (notifiers.Receiver, error) {
	to := []string{"a@example.com", "On call <b@example.com>"}
	return New(Config{To: to, From: "lagwatch@example.com", SMTP: addr, Encryption: "none", Username: "u", Password: notifiertest.TheSecret})
}

func TestABadAddressIsNotRevealed(t *testing.T) { notifiertest.CheckAddresses(t, open) }

func (s *mailServer) notifier(t *testing.T) *notifier {
	n, err := open(s.addr)
	if err != nil {
		t.Fatal(err)
	}
	return n.Notifier.(*notifier)
}

func TestSMTPRepliesAreClassedAndNeverRevealThePassword(t *testing.T) {
	for _, test := range []struct {
		step, reply, want string
		class             notifiers.Class
	}{
		{"greeting", "421 busy", "the connection for now (SMTP 421)", notifiers.Transient},
		{"greeting", "554 5.7.1 blocked", "the connection (SMTP 554 5.7.1)", notifiers.NeedsOperator},
		{"greeting", "HTTP/1.1 400", "does not answer in SMTP", notifiers.Transient},
		{"greeting", "hang", "no answer within 30s", notifiers.Transient},
		{"greeting", strings.Repeat("220-more\r\n", maxResponse/5), "", notifiers.Transient},
		{"EHLO", "250 no extensions", "neither AUTH PLAIN nor AUTH LOGIN", notifiers.NeedsOperator},
		{"AUTH", "454 4.7.0 later", "the login for now", notifiers.Transient},
		{"AUTH", "535 5.7.8 not", "check the username and password", notifiers.NeedsOperator},
		{"MAIL", "530 5.7.0 log in", "refused the sender", notifiers.NeedsOperator},
		{"MAIL", "close", "hung up", notifiers.Transient},
		{"RCPT", "450 4.2.0 greylisted", "a@example.com (SMTP 450 4.2.0)", notifiers.Transient},
		{"RCPT", "554 5.7.1 relay denied", "that the server relays for lagwatch", notifiers.NeedsOperator},
		{"DATA", "451 no disk", "SMTP 451", notifiers.Transient},
		{".", "452 no disk", "SMTP 452", notifiers.Transient},
		{".", "554 5.2.252 SendAsDenied", "send as the address in from", notifiers.NeedsOperator},
		{".", "554 5.6.0 spam", "content filters", notifiers.Rejected},
		{".", "552 5.2.2 mailbox full", "the mailbox has room", notifiers.Rejected},
		{"AUTH", "535 5.7.139 basic authentication is disabled", "give oauth in its place", notifiers.NeedsOperator},
		{"AUTH", "550 5.7.30 basic authentication is not supported", "give oauth in its place", notifiers.NeedsOperator},
	} {
		reply := test.reply
		if strings.Contains(reply, " ") {
			reply += " " + notifiertest.TheSecret
		}
		n := startMailServer(t, map[string]string{test.step: reply}).notifier(t)
		if reply == "hang" {
			n.server.timeout = 50 * time.Millisecond
		}
		err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C"))
		said := fmt.Sprintf("%v %+v %#v", err, n, n.server)
		if err == nil || notifiers.ClassOf(err) != test.class || !strings.Contains(said, test.want) || strings.Contains(said, notifiertest.TheSecret) {
			t.Errorf("%s, %.40s: class %d: %.300s", test.step, test.reply, notifiers.ClassOf(err), said)
		}
	}
}

func TestAMailThatIsTakenIsSentWhateverFollows(t *testing.T) {
	s := startMailServer(t, map[string]string{"QUIT": "close"})
	if err := s.notifier(t).Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C")); err != nil || len(s.received()) != 1 {
		t.Errorf("%v, %d mails", err, len(s.received()))
	}
}

func TestAuthLogin(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	s := startMailServer(t, map[string]string{
		"EHLO":                         "250-hello\r\n250 AUTH XOAUTH2 LOGIN",
		"AUTH LOGIN":                   "334 " + encode("Username:"),
		encode("u"):                    "334 " + encode("Password:"),
		encode(notifiertest.TheSecret): "235 welcome",
	})
	if err := s.notifier(t).Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C")); err != nil {
		t.Error(err)
	}
}

func TestNothingIsSentWithoutTheSTARTTLSThatWasAskedFor(t *testing.T) {
	s := startMailServer(t, nil)
	n, _ := New(Config{To: []string{"a@example.com"}, From: "l@example.com", SMTP: s.addr, Username: "u", Password: notifiertest.TheSecret})
	err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if notifiers.ClassOf(err) != notifiers.NeedsOperator || len(s.heard) != 2 {
		t.Errorf("%v, after %q", err, s.heard)
	}
}

func TestAMailIsCheckedBeforeItConnectsAndBeforeItsLastLine(t *testing.T) {
	s := startMailServer(t, nil)
	for checks := range int32(2) {
		err := s.notifier(t).Notify(t.Context(), notifiertest.WantedFor(checks), notifiertest.NewMessage("g", notifiers.Closed, "-C"))
		if !errors.Is(err, notifiers.ErrWithdrawn) || len(s.received()) > 0 {
			t.Errorf("%v, %d mails", err, len(s.received()))
		}
	}
}

func TestTheGreetingHasAFullNameAndTheLoginCanBeOAuth(t *testing.T) {
	s := startMailServer(t, map[string]string{"EHLO": "250-hello\r\n250 AUTH XOAUTH2"})
	token := func(context.Context) (string, error) { return "t0ken", nil }
	n, err := New(Config{To: []string{"a@example.com"}, From: "l@example.com", SMTP: s.addr, Encryption: "none", Username: "u", Token: token})
	if err == nil {
		err = n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C"))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	login := "AUTH XOAUTH2 " + base64.StdEncoding.EncodeToString([]byte("user=u\x01auth=Bearer t0ken\x01\x01"))
	if err != nil || !strings.Contains(s.heard[1], ".") || s.heard[2] != login {
		t.Errorf("%v, after %q", err, s.heard)
	}
}

func TestTheLastReplyIsWaitedForLongerThanTheOthers(t *testing.T) {
	s := startMailServer(t, map[string]string{".": "hang"})
	n := s.notifier(t)
	n.server.timeout = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 3*n.server.timeout)
	defer cancel()
	if err := n.Notify(ctx, notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+C")); ctx.Err() == nil {
		t.Errorf("it gave up by itself, and would send the mail again: %v", err)
	}
}
