package email

import (
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"testing"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

func (r receivedMail) parse(t *testing.T) (header mail.Header, body string) {
	t.Helper()
	parsed, err := mail.ReadMessage(strings.NewReader(r.text))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(quotedprintable.NewReader(parsed.Body))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Header, string(text)
}

func notifyAll(t *testing.T, n notifiers.Notifier, messages ...notifiers.Message) {
	t.Helper()
	for _, m := range messages {
		if err := n.Notify(t.Context(), notifiers.NoGate{}, m); err != nil {
			t.Fatal(err)
		}
	}
}

// The ids in the file are a promise: other ones would split the threads of incidents that are open during an upgrade.
func TestAnIncidentIsOneThreadWhicheverProcessSendsIt(t *testing.T) {
	s := startMailServer(t, nil)
	for i, m := range []notifiers.Message{notifiertest.NewMessage("billing", notifiers.Opened, "+Warning"), notifiertest.NewMessage("billing", notifiers.Escalated, "+Critical", "+Warning"), notifiertest.NewMessage("billing", notifiers.Closed, "-Critical")} {
		m.At = m.At.Add(time.Duration(i) * time.Minute)
		m.Lasted = 3 * time.Minute
		m.Onset = m.Onset.Add(-time.Duration(min(i, 1)) * time.Minute) // as when an info alert has opened the thread
		m.ExternalURL = "https://lagwatch.example.com"
		notifyAll(t, s.notifier(t), m)
	}

	var all []string
	first, _ := s.received()[0].parse(t)
	for i, r := range s.received() {
		all = append(all, r.text)
		header, _ := r.parse(t)
		isReply := header.Get("In-Reply-To") == first.Get("Message-ID") && header.Get("Subject") == "Re: "+first.Get("Subject")
		if isReply != (i > 0) {
			t.Errorf("mail %d has %v", i, header)
		}
	}
	notifiertest.Golden(t, "email.golden", []byte(strings.Join(all, "\n")))
}

func TestOnlyARetryHasTheSameMessageID(t *testing.T) {
	s := startMailServer(t, map[string]string{".": "close"})
	n := s.notifier(t)
	opening := notifiertest.NewMessage("g", notifiers.Opened, "+W")
	if n.Notify(t.Context(), notifiers.NoGate{}, opening) == nil {
		t.Fatal("no error, though the last reply was lost")
	}
	s.setReplies(nil)
	reopening := opening
	reopening.Reopened = 1
	longerOpening := notifiertest.NewMessage("g", notifiers.Opened, "+C", "+W") // as when an escalation has superseded it
	closing := notifiertest.NewMessage("g", notifiers.Closed, "-W")
	notifyAll(t, n, opening, longerOpening, closing, closing, reopening, notifiertest.NewMessage("h", notifiers.Opened, "+W"))

	numbers := map[string]int{}
	var got []int
	for _, r := range s.received() {
		header, _ := r.parse(t)
		id := header.Get("Message-ID")
		if numbers[id] == 0 {
			numbers[id] = len(numbers) + 1
		}
		got = append(got, numbers[id])
	}
	if fmt.Sprint(got) != "[1 1 2 3 3 4 5]" {
		t.Errorf("the ids go %v", got)
	}
}

func TestNoNameReachesAHeaderRaw(t *testing.T) {
	for name, shown := range map[string]string{
		"g\r\nBcc: x@example.com\r\n\r\n.\r\nRSET": `g\r\nBcc: x@example.com`,
		"=?utf-8?q?all=0Afine?=":                   "=?utf-8?q?all=0Afine?=",
		"订单-é\xff":                                 "订单-é",
		notifiertest.Hostile().Group:               "<!channel>",
	} {
		s := startMailServer(t, nil)
		m := notifiertest.NewMessage(name, notifiers.Closed, "-C")
		m.Cluster = name
		notifyAll(t, s.notifier(t), m)

		r := s.received()[0]
		header, _ := r.parse(t)
		subject, err := new(mime.WordDecoder).DecodeHeader(header.Get("Subject"))
		if err != nil || len(header) != 12 || len(r.to) != 2 || !strings.Contains(subject, shown) || strings.ContainsAny(subject, "\r\n\x1b") {
			t.Errorf("%v: %q in %v", err, subject, header)
		}
		for line := range strings.Lines(r.text) {
			if len(line) > 78 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
				t.Errorf("a line is %.200q", line)
			}
		}
	}
}

func TestARefusedRecipientDoesNotCostTheOthersTheirMail(t *testing.T) {
	const second = "RCPT TO:<b@example.com>"
	s := startMailServer(t, map[string]string{second: "550 5.1.1 unknown"})
	n := s.notifier(t)
	err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("refused", notifiers.Opened, "+C"))
	if notifiers.ClassOf(err) != notifiers.PartlyDelivered || !strings.Contains(err.Error(), "b@example.com (SMTP 550 5.1.1), but did for a@example.com") {
		t.Errorf("got %v", err)
	}

	s.setReplies(map[string]string{second: "452 4.2.2 full"})
	for _, group := range []string{"deferred", "deferred", "abandoned"} {
		if err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage(group, notifiers.Opened, "+C")); err == nil || notifiers.ClassOf(err) != notifiers.Transient {
			t.Errorf("got %v", err)
		}
	}
	abandoned := notifiertest.NewMessage("abandoned", notifiers.Opened, "+C")
	n.partial.Add(incidentLetter(abandoned).key, partialDelivery{time.Now().Add(-deferralLimit), []string{"a@example.com"}})
	if err := n.Notify(t.Context(), notifiers.NoGate{}, abandoned); notifiers.ClassOf(err) != notifiers.PartlyDelivered {
		t.Errorf("got %v", err)
	}
	s.setReplies(nil)
	notifyAll(t, n, notifiertest.NewMessage("deferred", notifiers.Opened, "+C"))

	var got []string
	for _, r := range s.received() {
		got = append(got, strings.Join(r.to, "+"))
	}
	if want := "a@example.com a@example.com a@example.com b@example.com"; strings.Join(got, " ") != want {
		t.Errorf("mails went to %v", got)
	}
}

func TestEmailSettingsAreChecked(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"from is not one":          func(e *Config) { e.From = "l@example.com\r\nBcc: x@example.com" },
		"entry 1 of to is not one": func(e *Config) { e.To = []string{"a@example.com, b@example.com"} },
		"from 1 to 50":             func(e *Config) { e.To = nil },
		"not HOST:PORT":            func(e *Config) { e.SMTP = "mail.example.com" },
		"starttls, implicit or":    func(e *Config) { e.Encryption = "ssl" },
		"as plain text":            func(e *Config) { e.Encryption = "none" },
		"up to 1024 bytes":         func(e *Config) { e.Password = strings.Repeat("x", 1025) },
	} {
		settings := Config{To: []string{"a@example.com"}, From: "l@example.com", SMTP: "mail.example.com:587", Username: "u"}
		change(&settings)
		if _, err := New(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
