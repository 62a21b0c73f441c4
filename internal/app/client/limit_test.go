package client

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAHugeAnswerIsRefusedThoughItIsCompressed(t *testing.T) {
	var mebibyte bytes.Buffer
	packer := gzip.NewWriter(&mebibyte)
	_, _ = packer.Write(make([]byte, 1<<20))
	_ = packer.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bytes.Repeat(mebibyte.Bytes(), 129))
	}))
	defer server.Close()
	if _, err := (Client{Server: server.URL}).Silences(t.Context()); err == nil || !strings.Contains(err.Error(), "larger than 128 MiB; ") {
		t.Error(err)
	}
}
