package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/webclient"
)

func TestTheChecksOfEveryNotifier(t *testing.T) {
	notifiertest.CheckHTTP(t, func(url string) (notifiers.Receiver, error) {
		access := webclient.Access{BearerToken: notifiertest.TheSecret, Headers: map[string]string{"X-Key": notifiertest.TheSecret}}
		return New(Config{URL: url, Access: access, Signature: "dingtalk", SigningSecret: notifiertest.TheSecret})
	})
}

func plain(url string) (notifiers.Receiver, error) { return New(Config{URL: url}) }

func TestWhatIsSent(t *testing.T) {
	notifiertest.Golden(t, "webhook.golden", notifiertest.Posted(t, plain, notifiertest.Story()...))
}

func TestAWebhookBodyIsBoundedAndSaysWhatWasCut(t *testing.T) {
	var body Payload
	if err := json.Unmarshal(notifiertest.Posted(t, plain, notifiertest.Hostile()), &body); err != nil || len(body.Alerts) != 1000 || body.TruncatedAlerts != 1001 {
		t.Errorf("%d alerts and %d cut, %v", len(body.Alerts), body.TruncatedAlerts, err)
	}
}

func TestASilentReceiverTimesOut(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	n, _ := New(Config{URL: server.URL + "/secret"})
	n.Notifier.(*notifier).client.Timeout = time.Millisecond
	if err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("g", notifiers.Opened, "+W")); err == nil || errors.Is(err, notifiers.ErrRejected) || err.Error() != "no answer within 10s" {
		t.Errorf("got %v", err)
	}
}

func TestSignaturesMatchTheirKnownAnswers(t *testing.T) {
	sign := func(scheme string, key string, at int64) *signedRequest {
		s, err := newSigner(scheme, notifiers.Hide(key))
		if err != nil {
			t.Fatal(err)
		}
		r := &signedRequest{url: "https://example.com/?access_token=t", id: "msg_1", header: http.Header{}, body: []byte(`{"a":1}`)}
		s(r, time.Unix(at, 0))
		return r
	}
	// Each is from: printf MESSAGE | openssl dgst -sha256 -hmac KEY -binary | base64
	for _, test := range [][2]string{
		{sign("standard", "whsec_a2tra2tra2tra2tra2tra2tra2tra2tr", 1700000000).header.Get("Webhook-Signature"), "v1,bYr7Rz93bX8WqNI5XVthzq7NE/LcYrDkos9dgSLYHOc="},
		{sign("dingtalk", "secret", 1599360473).url, "sign=h%2F3f4uEADBeKkVuXX2NS1pXSEqARbYb1RV0kmXPBfn0%3D&timestamp=1599360473000"},
		{string(sign("feishu", "secret", 1599360473).body), `{"a":1,"sign":"q4jswNiMy51J5JuQV566yJat0/lQ/c+22kINzUgKsGU=","timestamp":"1599360473"}`},
	} {
		if !strings.HasSuffix(test[0], test[1]) {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}

func TestABodyTemplateIsCheckedAtOnceAndCannotBreakItsJSON(t *testing.T) {
	for template, want := range map[string]string{"{{ .Headline }}": "can't evaluate field Headline", "{{ .Text": "body.a.0", "{{ cut .Text }}": "wrong number"} {
		if _, err := New(Config{URL: "http://host", Body: map[string]any{"a": []any{template}}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", template, err)
		}
	}

	s, answer := &notifiertest.Service{T: t}, ""
	s.Serve = func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Group, Short string
			N            int
		}
		if user, password, _ := r.BasicAuth(); json.NewDecoder(r.Body).Decode(&body) != nil || user+password+r.Header.Get("X-Team") != "upt" ||
			body.Group != "\"},\n<@é" || body.Short != "\"},\n‹…" || body.N != 7 {
			t.Errorf("got %+v with %v", body, r.Header)
		}
		fmt.Fprint(w, answer)
	}
	n, _ := New(Config{
		URL: "http://host", Access: webclient.Access{Username: "u", Password: "p", Headers: map[string]string{"X-Team": "t"}}, StatusField: "code", RetryCodes: []int{-1},
		Body: map[string]any{"group": "{{ .Group }}", "short": "{{ .Group | inert | cut 11 }}", "n": 7},
	})
	n.Notifier.(*notifier).client.Transport = s
	for given, want := range map[string]string{`{"code":0}`: "<nil>", `{"code":-1}`: "code -1 0", `{"code":19021}`: "documentation 2", `ok`: "status_field 1"} {
		answer = given
		err := n.Notify(t.Context(), notifiers.NoGate{}, notifiertest.NewMessage("\"},\n<@é", notifiers.Opened, "+W"))
		got := fmt.Sprint(err)
		if refused := (*notifiers.Error)(nil); errors.As(err, &refused) {
			got += fmt.Sprint(" ", refused.Class)
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("on %s: %s", given, got)
		}
	}
}
