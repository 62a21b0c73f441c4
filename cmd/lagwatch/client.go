package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/internal/web"
)

const (
	defaultServer   = "http://" + defaultListen
	maxServerAnswer = 512 << 20
)

// A client asks a running lagwatch.
type client struct {
	server string
	token  secretFlags
}

func (c *client) register(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&c.server, "server", "", "the `URL` of a running lagwatch"+usage)
}

// pathName escapes dots too, or a group named ".." would be a path.
func pathName(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func inCluster(name string) url.Values {
	if name == "" {
		return url.Values{}
	}
	return url.Values{"cluster": {name}}
}

// call sends a body unless it is nil, and fills in the answer.
func (c *client) call(ctx context.Context, method, route string, query url.Values, body, answer any) error {
	server := cmp.Or(c.server, defaultServer)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return wrongCallf("--server must be a URL such as %s", defaultServer)
	}
	token, err := config.Secret(c.token.value, c.token.file)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if body != nil {
		_ = json.NewEncoder(&content).Encode(body) // ours cannot fail
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(server, "/")+"/api/v1/"+route+"?"+query.Encode(), &content)
	if err != nil {
		return wrongCallf("--server must be a URL such as %s", defaultServer)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(web.TokenHeader, strings.TrimSpace(token))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf(`cannot reach lagwatch at %s: %w; check that "lagwatch run" is up, and its --listen`, base.Host, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxServerAnswer))
	var envelope struct {
		web.ErrorBody
		At time.Time `json:"at"`
	}
	err = errors.Join(err, json.Unmarshal(data, &envelope), json.Unmarshal(data, answer))
	switch {
	case envelope.Error != "":
		return errors.New(envelope.Error)
	case resp.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s wants a password; give it in --server, as in %s://USER:PASSWORD@HOST", base.Host, base.Scheme)
	case err != nil || envelope.At.IsZero():
		return fmt.Errorf("%s answered %s, but not as lagwatch does; check --server", base.Host, resp.Status)
	}
	return nil
}
