package replica

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lagwatch/notifiers/webclient"
)

func TestAnEndlessAnswerIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(IDHeader, "other")
		for zeros, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(zeros)
		}
	}))
	defer server.Close()
	answers := Gather[any](t.Context(), NewClient(webclient.Access{}), []Peer{{ID: "other", URL: server.URL}}, "/", nil)
	if err := answers[0].Err; !strings.Contains(fmt.Sprint(err), "larger than 128 MiB; ") {
		t.Error(err)
	}
}
