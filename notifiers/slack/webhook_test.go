package slack

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

func openWebhook(url string) (notifiers.Receiver, error) { return NewWebhook(url, nil, nil) }

func TestAWebhookPassesTheChecksOfEveryNotifier(t *testing.T) { notifiertest.CheckHTTP(t, openWebhook) }

func TestWhatIsSent(t *testing.T) {
	notifiertest.Golden(t, "slack.golden", notifiertest.Posted(t, openWebhook, notifiertest.Story()...))
}

func TestSlackKeepsNamesAsTextAndWithinItsLimits(t *testing.T) {
	type text struct {
		Type, Text string
		Verbatim   bool
	}
	var body struct {
		Text   string
		Blocks []struct {
			Type             string
			Text             *text
			Fields, Elements []text
		}
	}
	if err := json.Unmarshal(notifiertest.Posted(t, openWebhook, notifiertest.Hostile()), &body); err != nil {
		t.Fatal(err)
	}
	check := func(t2 text, limit int) {
		ours := strings.HasPrefix(t2.Text, "*Since*") || strings.HasSuffix(t2.Text, "|Runbook>")
		bare := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(t2.Text)
		n := utf8.RuneCountInString(t2.Text)
		if n == 0 || n > limit || (t2.Type == "mrkdwn" && !t2.Verbatim) || strings.Contains(bare, "<!channel") || (!ours && strings.ContainsAny(bare, "&<>\x1b")) {
			t.Errorf("%d characters, of %d: %.200q", n, limit, t2.Text)
		}
	}
	check(text{Text: body.Text}, 4000)
	for _, block := range body.Blocks {
		if block.Text != nil {
			check(*block.Text, map[string]int{"header": 150, "section": 3000}[block.Type])
		}
		for _, field := range append(block.Fields, block.Elements...) {
			check(field, 2000)
		}
	}
	if n := len(body.Blocks); n < 5 || n > 50 {
		t.Errorf("%d blocks", n)
	}
}

func TestASlackWebhookDropsOnlyABadPayload(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, strings.ReplaceAll(r.URL.Path[1:], "-", "_"), http.StatusBadRequest)
	}))
	defer server.Close()
	for word, dropped := range map[string]bool{"invalid-payload": true, "no-active-hooks": false, "channel-not-found": false} {
		n, _ := NewWebhook(server.URL+"/"+word, nil, nil)
		if err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+W")); err == nil || errors.Is(err, notifiers.ErrRejected) != dropped {
			t.Errorf("%s: %v", word, err)
		}
	}
}
