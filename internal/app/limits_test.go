package app

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/measure"
	"lagwatch/internal/api/query"
	"lagwatch/internal/app/client"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets/recording"
	"lagwatch/rules"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func checkText(t *testing.T, text string) error {
	report := Check("", []string{writeFile(t, filepath.Join(t.TempDir(), "file.yaml"), text)})
	if report.OK {
		return nil
	}
	return report.Problems[0]
}

// repeated gives a list whose first entry anchors a text as &p, and whose others use it.
func repeated(head, entry, text string) string {
	list := []string{head, "\n", fmt.Sprintf(entry, 0, "&p '"+text+"'")}
	for i := range 900 {
		list = append(list, fmt.Sprintf(entry, i+1, "*p"))
	}
	return strings.Join(list, "")
}

func replayAll(data []byte) error {
	reader, err := recording.NewReader("r", bytes.NewReader(data))
	for err == nil {
		_, err = reader.Next()
	}
	return err
}

func TestEachLimitIsRefusedWithLittleMemory(t *testing.T) {
	const header = `{"lagwatch_recording":1}` + "\n"
	var bomb bytes.Buffer
	zip := gzip.NewWriter(&bomb)
	_, _ = io.WriteString(zip, header)
	for range 100 {
		_, _ = io.WriteString(zip, strings.Repeat(" ", 1<<20)+"\n")
	}
	must(t, zip.Close())
	crowd := header + `{"at":"2026-01-01T00:00:00Z","kind":"group","group":"g","members":[` + strings.Repeat("{},", 2_000_000) + "{}]}\n"
	huge, large := strings.Repeat("x{1000}", 500), strings.Repeat("x{1000}", 11)
	const ruleWithMatch, ruleWithExpr = "- {alert: A%d, expr: lag > 0, match: {group: %s}}\n", "- {alert: A%d, expr: %s}\n"

	for name, test := range map[string]struct {
		try  func() error
		want string
	}{
		"a rule's pattern": {func() error { return checkText(t, repeated("rules:", ruleWithMatch, huge)) }, "pattern costs more than 12000"},
		"a rule file's patterns": {func() error { return checkText(t, repeated("rules:", ruleWithMatch, large)) },
			"patterns cost more than 250000"},
		"a rule file's expressions": {func() error { return checkText(t, repeated("rules:", ruleWithExpr, `group matches "`+large+`"`)) },
			"patterns cost more than 250000"},
		"a config's patterns": {func() error {
			return checkText(t, repeated("routes:", "- {repeat_interval: 1%dm, receivers: [], match: {group: %s}}\n", large))
		}, "patterns cost more than 250000"},
		"a file's text": {func() error { return checkText(t, repeated("rules:", ruleWithExpr, strings.Repeat("x", 500_000))) }, "more than 8 MiB"},
		"a trial's pattern": {func() error {
			_, err := rules.ParseCondition(`group matches "(.?){1000}(.?){1000}!"`, measure.Catalogue, rules.Group)
			return err
		}, "pattern costs more than 12000"},
		"a silence's patterns": {func() error {
			request := silence.Request{Matchers: make([]silence.Matcher, 32), For: "1h", Author: "a", Reason: "r"}
			for i := range request.Matchers {
				must(t, request.Matchers[i].UnmarshalText([]byte("group=~"+huge)))
			}
			s, _ := request.Silence(time.Now())
			return s.Check()
		}, "pattern costs more than 12000"},
		"a recording's unpacked size": {func() error { return replayAll(bomb.Bytes()) }, "unpacks to over 300 times"},
		"a recording's members":       {func() error { return replayAll([]byte(crowd)) }, "more than 250000 members"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := test.try()
		runtime.ReadMemStats(&after)
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20 // all that was ever allocated, which bounds the peak
		t.Logf("%s: %d MiB", name, allocated)
		if err == nil || !strings.Contains(err.Error(), test.want) || allocated > 256 {
			t.Errorf("%s: after %d MiB, the error is: %.300v", name, allocated, err)
		}
	}
}

func TestIdleConnectionsAreClosedToMakeRoom(t *testing.T) {
	options := testOptions(t, kafkatest.FreeAddr(t))
	options.Receivers.Webhooks = []string{serve(t, &pager{})}
	server, _ := start(t, options)
	var conns []net.Conn
	for range 2 * maxConnections {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(server.Server, "http://"))
		must(t, err)
		defer conn.Close()
		conns = append(conns, conn)
	}
	if _, err := client.Ask(t.Context(), server, query.ListGroups, nil); err != nil {
		t.Errorf("a new client is not served: %v", err)
	}
	for _, conn := range conns[:maxConnections] {
		must(t, conn.SetReadDeadline(time.Now().Add(5*time.Second))) // before the server's own timeout
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("an idle connection beyond the limit is still open")
		}
	}
}

// get gives the body at a path of a running process.
func get(ctx context.Context, server client.Client, path string) string {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.Server+path, nil)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func awaitText(t *testing.T, server client.Client, path, want string) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		if body := get(t.Context(), server, path); !strings.Contains(body, want) {
			return fmt.Errorf("want %s in %.1000s", want, body)
		}
		return nil
	})
}
