package app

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

	"lagwatch/internal/cluster"
	"lagwatch/internal/silence"
	"lagwatch/internal/web"
)

const (
	// DefaultServer is the URL of a lagwatch that runs on this host with no --listen.
	DefaultServer = "http://" + DefaultListen

	clientTimeout  = 2 * time.Minute
	maxAnswerBytes = 512 << 20
)

var errBadServer = UsageErrorf("--server must be a URL such as %s", DefaultServer)

// A Client asks a running lagwatch through its API.
type Client struct {
	Server string // empty for DefaultServer
	Token  SecretOption
}

// Groups lists the groups of one cluster, or of all if its name is empty.
func (c Client) Groups(ctx context.Context, clusterName string, unownedOnly bool) (groups cluster.Groups, err error) {
	params := inCluster(clusterName)
	if unownedOnly {
		params.Set("unowned", "true")
	}
	err = c.call(ctx, http.MethodGet, "groups", params, nil, &groups)
	return groups, err
}

// Group returns one group.
func (c Client) Group(ctx context.Context, clusterName, name string) (group cluster.Group, err error) {
	err = c.call(ctx, http.MethodGet, "groups/"+escapeName(name), inCluster(clusterName), nil, &group)
	return group, err
}

// Explain says how each rule stands on one group.
func (c Client) Explain(ctx context.Context, clusterName, name string) (explanation cluster.Explanation, err error) {
	err = c.call(ctx, http.MethodGet, "explain/"+escapeName(name), inCluster(clusterName), nil, &explanation)
	return explanation, err
}

// Teams says who owns what.
func (c Client) Teams(ctx context.Context) (teams cluster.Teams, err error) {
	err = c.call(ctx, http.MethodGet, "teams", nil, nil, &teams)
	return teams, err
}

// Silences lists the silences that have not ended.
func (c Client) Silences(ctx context.Context) (body web.SilencesBody, err error) {
	err = c.call(ctx, http.MethodGet, "silences", nil, nil, &body)
	return body, err
}

// AddSilence adds a silence.
func (c Client) AddSilence(ctx context.Context, request silence.Request) (body web.SilenceBody, err error) {
	err = c.call(ctx, http.MethodPost, "silences", nil, request, &body)
	return body, err
}

// SilenceReach says what a silence with some matchers would hold back.
func (c Client) SilenceReach(ctx context.Context, matchers []string) (reach cluster.Reach, err error) {
	err = c.call(ctx, http.MethodGet, "silence-reach", url.Values{"matcher": matchers}, nil, &reach)
	return reach, err
}

// ExpireSilence ends a silence now.
func (c Client) ExpireSilence(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "silences/"+escapeName(id), nil, nil, &web.SilencesBody{})
}

// Incidents lists the incidents that some parameters of the route pick.
func (c Client) Incidents(ctx context.Context, params url.Values) (list cluster.Incidents, err error) {
	err = c.call(ctx, http.MethodGet, "incidents", params, nil, &list)
	return list, err
}

// Incident returns one incident, with its timeline.
func (c Client) Incident(ctx context.Context, id string) (one cluster.Incident, err error) {
	err = c.call(ctx, http.MethodGet, "incidents/"+escapeName(id), nil, nil, &one)
	return one, err
}

// Acknowledge stops an incident's reminders.
func (c Client) Acknowledge(ctx context.Context, id, author string) (one cluster.Incident, err error) {
	err = c.call(ctx, http.MethodPost, "incidents/"+escapeName(id)+"/ack", nil, cluster.AckRequest{Author: author}, &one)
	return one, err
}

// Report sums up the period that some parameters of the route give.
func (c Client) Report(ctx context.Context, params url.Values) (report cluster.Report, err error) {
	err = c.call(ctx, http.MethodGet, "report", params, nil, &report)
	return report, err
}

// Plan says how the groups would do under the traffic that some parameters of the route give.
func (c Client) Plan(ctx context.Context, params url.Values) (plan cluster.Plan, err error) {
	err = c.call(ctx, http.MethodGet, "plan", params, nil, &plan)
	return plan, err
}

// escapeName escapes dots too, or a group named ".." would be taken for part of the path.
func escapeName(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func inCluster(name string) url.Values {
	if name == "" {
		return url.Values{}
	}
	return url.Values{"cluster": {name}}
}

// call sends one request, with a JSON body unless that is nil, and decodes the answer.
func (c Client) call(ctx context.Context, method, route string, params url.Values, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	req, err := c.newRequest(ctx, method, "/api/v1/"+route+"?"+params.Encode(), body)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		// The outer error quotes the URL, which may hold a password.
		return fmt.Errorf(`cannot reach lagwatch at %s: %w; check that "lagwatch run" is up, and its --listen`,
			req.URL.Host, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	return readAnswer(resp, req.URL, answer)
}

func (c Client) newRequest(ctx context.Context, method, target string, body any) (*http.Request, error) {
	server := cmp.Or(c.Server, DefaultServer)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, errBadServer
	}
	token, err := c.Token.read()
	if err != nil {
		return nil, err
	}

	var content bytes.Buffer
	if body != nil {
		_ = json.NewEncoder(&content).Encode(body) // none of lagwatch's requests can fail to encode
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(server, "/")+target, &content)
	if err != nil {
		return nil, errBadServer
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(web.TokenHeader, strings.TrimSpace(token))
	return req, nil
}

// readAnswer tells lagwatch from some other server by the "at" or "error" that each of its answers has.
func readAnswer(resp *http.Response, server *url.URL, answer any) error {
	var common struct {
		web.ErrorBody
		At time.Time `json:"at"`
	}
	data, readErr := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	commonErr := json.Unmarshal(data, &common)
	answerErr := json.Unmarshal(data, answer)
	switch {
	case common.Error != "":
		return errors.New(common.Error)
	case resp.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s wants a password; give it in --server, as in %s://USER:PASSWORD@HOST", server.Host, server.Scheme)
	case cmp.Or(readErr, commonErr, answerErr) != nil || common.At.IsZero():
		return fmt.Errorf("%s answered %s, but not as lagwatch does; check --server", server.Host, resp.Status)
	}
	return nil
}
