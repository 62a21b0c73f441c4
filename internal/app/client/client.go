// Package client asks a running lagwatch through its API, with the token that this has made if it needs one.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/web"
	"lagwatch/internal/app/option"
	"lagwatch/internal/text/input"
	"lagwatch/notifiers/silence"
)

const (
	// DefaultServer is the URL of a lagwatch that runs on this host with no --listen.
	DefaultServer = "http://" + web.DefaultListen

	clientTimeout  = 2 * time.Minute
	maxAnswerBytes = 128 << 20
)

var errBadServer = option.Errorf("--server must be a URL such as %s", DefaultServer)

// A Client asks a running lagwatch through its API.
type Client struct {
	Server string // empty for DefaultServer
	Token  option.Secret
}

// Ask puts a question to a running lagwatch, which reads and checks the parameters.
func Ask[P query.Params, A any](ctx context.Context, c Client, question *query.Question[P, A], params url.Values) (answer A, err error) {
	err = c.call(ctx, http.MethodGet, question.Path(params), params, nil, &answer)
	return answer, err
}

// JSON is an answer as the server wrote it, which ends its line.
type JSON []byte

// AskForJSON is Ask for a caller that only passes the answer on.
func AskForJSON[P query.Params, A any](ctx context.Context, c Client, question *query.Question[P, A], params url.Values) (answer JSON, err error) {
	err = c.call(ctx, http.MethodGet, question.Path(params), params, nil, &answer)
	return answer, err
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

// ExpireSilence ends a silence now.
func (c Client) ExpireSilence(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "silences/"+query.EscapeID(id), nil, nil, &web.SilencesBody{})
}

// Acknowledge stops an incident's reminders.
func (c Client) Acknowledge(ctx context.Context, id, author string) error {
	return c.call(ctx, http.MethodPost, "incidents/"+query.EscapeID(id)+"/ack", nil, query.AckRequest{Author: author}, &query.Incident{})
}

// SignInLink gives a link to the dashboard that holds the server's own token.
func (c Client) SignInLink(ctx context.Context) (string, error) {
	own, err := c.send(ctx, http.MethodPost, "/api/v1/silences", nil, &web.SilenceBody{}) // with no token and no body, it only asks
	switch {
	case own != nil:
		return own.Link(), nil
	case errors.As(err, new(refusal)):
		return "", errors.New("cannot find a token that this lagwatch has made; run this as its user and on its machine, " +
			"or give the dashboard the token that lagwatch was started with")
	default:
		return "", err
	}
}

// call sends one request, with a JSON body unless that is nil, and decodes the answer.
func (c Client) call(ctx context.Context, method, route string, params url.Values, body, answer any) error {
	target := query.Prefix + route + "?" + params.Encode()
	own, err := c.send(ctx, method, target, body, answer)
	if own != nil && c.Token == (option.Secret{}) {
		c.Token.Value = own.Token
		_, err = c.send(ctx, method, target, body, answer)
	}
	return err
}

// send gives the server's own token too, if the server asks for that and this user can read it.
func (c Client) send(ctx context.Context, method, target string, body, answer any) (*OwnToken, error) {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	var conns []net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conns = append(conns, got.Conn) }})
	req, err := c.newRequest(ctx, method, target, body)
	if err != nil {
		return nil, err
	}

	resp, err := (&http.Client{CheckRedirect: keepTokenAtHome}).Do(req)
	if err != nil {
		// The outer error quotes the URL, which may hold a password.
		return nil, fmt.Errorf(`cannot reach lagwatch at %s: %w; check that "lagwatch run" is up, and its --listen`,
			req.URL.Host, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	err = readAnswer(resp, req.URL, answer)

	path, _ := url.PathUnescape(resp.Header.Get(web.TokenFileHeader)) // a path that is malformed leads to no token
	server, _, _ := strings.Cut(req.URL.Scheme+"://"+req.URL.Host+req.URL.EscapedPath(), "/api/v1/")
	if own, found := ReadOwnToken(path); found && own.isFor(server, conns[0]) { // the first is to --server, whatever redirects follow
		return &own, err
	}
	return nil, err
}

// keepTokenAtHome does for the token what net/http does for a password: a redirect does not take it to another host.
func keepTokenAtHome(req *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if req.URL.Host != via[0].URL.Host {
		req.Header.Del(web.TokenHeader)
	}
	if len(via) >= maxRedirects {
		return errors.New("it redirects without end")
	}
	return nil
}

// A refusal is an error that lagwatch itself has answered with.
type refusal string

func (r refusal) Error() string { return string(r) }

func (c Client) newRequest(ctx context.Context, method, target string, body any) (*http.Request, error) {
	server := cmp.Or(c.Server, DefaultServer)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, errBadServer
	}
	token, err := c.Token.Read()
	if err != nil {
		return nil, err
	}

	var content bytes.Buffer
	if body != nil {
		_ = web.WriteJSON(&content, body) // none of lagwatch's requests can fail to encode
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(server, "/")+target, &content)
	if err != nil {
		return nil, errBadServer
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(web.TokenHeader, strings.TrimSpace(token))
	return req, nil
}

// decoding is that of encoding/json, without its first pass over all the input.
var decoding = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func decode(data []byte, answer any) error {
	if raw, isRaw := answer.(*JSON); isRaw {
		*raw = data
		return nil
	}
	return json.Unmarshal(data, answer, decoding)
}

// readAnswer tells lagwatch from some other server by the "at" or "error" that each of its answers has.
func readAnswer(resp *http.Response, server *url.URL, answer any) error {
	var common struct {
		web.ErrorBody
		At time.Time `json:"at"`
	}
	data, readErr := input.ReadAll(resp.Body, maxAnswerBytes)
	commonErr := json.Unmarshal(data, &common, decoding)
	answerErr := decode(data, answer)
	switch {
	case common.Error != "":
		return refusal(common.Error)
	case errors.As(readErr, new(input.TooLarge)):
		return fmt.Errorf("the answer of %s is %w; check --server, or ask about fewer groups", server.Host, readErr)
	case resp.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s wants a password; give it in --server, as in %s://USER:PASSWORD@HOST", server.Host, server.Scheme)
	case cmp.Or(readErr, commonErr, answerErr) != nil || common.At.IsZero():
		return fmt.Errorf("%s answered %s, but not as lagwatch does; check --server", server.Host, resp.Status)
	}
	return nil
}
