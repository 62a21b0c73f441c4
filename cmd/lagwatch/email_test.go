package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/internal/kafka/kafkatest"
)

// A mailpit is a real SMTP server, which shows what it got through an API.
type mailpit struct{ smtp, api string }

func startMailpit(t *testing.T, flags ...string) mailpit {
	kafkatest.Need(t, kafkatest.Mailpit)
	m := mailpit{smtp: kafkatest.FreeAddr(t), api: kafkatest.FreeAddr(t)}
	flags = append(flags, "--smtp", m.smtp, "--listen", m.api, "--database", filepath.Join(t.TempDir(), "mail.db"),
		"--disable-version-check", "--smtp-disable-rdns")
	background(t, exec.Command("mailpit", flags...))
	kafkatest.AwaitPort(t, m.smtp)
	kafkatest.AwaitPort(t, m.api)
	return m
}

func (m mailpit) get(t *testing.T, path string, into any) {
	t.Helper()
	resp, err := http.Get("http://" + m.api + "/api/v1/" + path)
	must(t, err)
	defer resp.Body.Close()
	must(t, json.NewDecoder(resp.Body).Decode(into))
}

type caughtMail struct {
	ID, Subject, Text string
	header            http.Header
}

// await returns the mails, newest first, once there are so many.
func (m mailpit) await(t *testing.T, count int) []caughtMail {
	t.Helper()
	var list struct{ Messages []caughtMail }
	kafkatest.Eventually(t, func() error {
		m.get(t, "messages", &list)
		if len(list.Messages) < count {
			return fmt.Errorf("%d mails", len(list.Messages))
		}
		return nil
	})
	for i := range list.Messages {
		mail := &list.Messages[i]
		m.get(t, "message/"+mail.ID, mail)
		m.get(t, "message/"+mail.ID+"/headers", &mail.header)
	}
	return list.Messages
}

func (m mailpit) awaitThread(t *testing.T) (page caughtMail) {
	t.Helper()
	mails := m.await(t, 2)
	page = mails[1]
	resolve := mails[0]
	id := page.header.Get("Message-Id")
	if len(mails) != 2 || id == "" || resolve.header.Get("In-Reply-To") != id || resolve.header.Get("References") != id ||
		resolve.Subject != "Re: "+page.Subject || !strings.HasPrefix(resolve.Text, "RESOLVED: ") {
		t.Errorf("not one thread: %+v", mails)
	}
	return page
}

func TestATestMailReachesARealServerOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	authority := kafkatest.NewAuthority(t)
	pem := authority.Issue("mail")
	writeFile(t, filepath.Join(dir, "password"), "5ECRET\n")
	users := writeFile(t, filepath.Join(dir, "users"), "lagwatch:5ECRET\n")
	secured := func(how string) mailpit {
		return startMailpit(t, how, "--smtp-tls-cert", pem, "--smtp-tls-key", pem, "--smtp-auth-file", users)
	}
	starttls := secured("--smtp-require-starttls")
	implicit := secured("--smtp-require-tls")
	plain := startMailpit(t)
	picky := startMailpit(t, "--smtp-allowed-recipients", "^oncall@")
	trusting := "ca_file: " + authority.File
	login := trusting + ", username: lagwatch, password_file: password"

	for _, test := range []struct {
		server         mailpit
		settings, want string // want is empty if the mails are to arrive
	}{
		{starttls, "", "give the mail server's CA in ca_file"},
		{starttls, trusting, "refused the sender (SMTP 530"},
		{starttls, "tls: none", "refused the sender (SMTP 530"},
		{starttls, trusting + ", username: lagwatch, password: WR0NG", "check the username and password"},
		{starttls, login + ", tls: implicit", "set tls: starttls"},
		{starttls, trusting + ", username: lagwatch", "needs both username, and password"},
		{plain, "", "does not offer STARTTLS"},
		{picky, "tls: none", "team@example.com (SMTP 550"},
		{starttls, login, ""},
		{implicit, login + ", tls: implicit", ""},
		{plain, "tls: none", ""},
	} {
		config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
receivers:
  - {name: mail, email: {to: [oncall@example.com, "The team <team@example.com>"], from: lagwatch@example.com, smtp: %q, %s}}`,
			test.server.smtp, test.settings))
		out, err := lagwatch("check", "--config", config, "--send-test", "mail").CombinedOutput()
		text := string(out)
		if (err == nil) != (test.want == "") || !strings.Contains(text, test.want) || strings.Contains(text, "5ECRET") || strings.Contains(text, "WR0NG") {
			t.Errorf("with %s: %v, want %q:\n%s", test.settings, err, test.want, text)
		} else if err == nil {
			test.server.awaitThread(t)
		}
	}
	if mails := picky.await(t, 1); !strings.HasPrefix(mails[0].Text, "WARNING: This is a test") {
		t.Errorf("the recipient that was not refused got %+v", mails)
	}
}

func TestAPageAndItsResolveAreOneThreadAcrossARestart(t *testing.T) {
	t.Parallel()
	server := startMailpit(t)
	cluster := kafkatest.Start(t, 1)
	client := cluster.Client(t)
	const group = "billing\r\nBcc: x@example.com"
	client.CreateTopic("orders", 1)
	client.Write("orders", 0, 10)
	client.Commit(group, "orders", 0, 2)

	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "rules.yaml"), "rules: [{alert: Behind, expr: lag > 5, severity: critical}]")
	config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: prod, brokers: [%q], poll: 500ms}]
receivers: [{name: mail, email: {to: [oncall@example.com], from: lagwatch@example.com, smtp: %q, tls: none}}]
rules: [rules.yaml]
no_builtin_rules: true
external_url: https://lagwatch.example.com
listen: %s
data_dir: state`, cluster.Addr(1), server.smtp, kafkatest.FreeAddr(t)))

	stop := background(t, lagwatch("run", "--config", config))
	server.await(t, 1)
	_, err := stop()
	must(t, err)
	background(t, lagwatch("run", "--config", config))
	client.Commit(group, "orders", 0, 10)

	page := server.awaitThread(t)
	if page.header.Get("Bcc") != "" || !strings.Contains(page.Subject, `billing\r\nBcc`) || !strings.HasPrefix(page.Text, "CRITICAL: ") ||
		!strings.Contains(page.Text, "Dashboard: https://lagwatch.example.com/#/group?cluster=prod&group=billing") {
		t.Errorf("the page is %+v", page)
	}
}
