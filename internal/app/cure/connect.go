package cure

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
	"slices"
	"strings"
	"time"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/shell"
)

// A sink may keep its offsets in the system that it writes to, so it is moved through Connect's API, which tells the connector.
// That needs Kafka 3.6 or later, and a connector that is stopped: pausing is not enough.

const (
	requestTimeout = 2 * time.Minute // a worker itself gives up after 90 s
	maxAnswer      = 16 << 20        // bytes
)

// A Worker is the REST API of Kafka Connect.
type Worker struct{ address string }

// NewWorker takes a URL, which may have a user and a password. No error shows those.
func NewWorker(address string) (*Worker, error) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.RawQuery != "" {
		return nil, errors.New("give the address of a Connect worker, such as http://connect:8083")
	}
	return &Worker{address: strings.TrimRight(address, "/")}, nil
}

type sinkOffsets struct {
	Offsets []sinkOffset `json:"offsets"`
}

type sinkOffset struct {
	Partition struct {
		Topic     string `json:"kafka_topic"`
		Partition int32  `json:"kafka_partition"`
	} `json:"partition"`
	Offset struct {
		Offset int64 `json:"kafka_offset"`
	} `json:"offset"`
}

func (p *Plan) sinkOffset(offset int64) (o sinkOffset) {
	o.Partition.Topic = p.Topic
	o.Partition.Partition = p.Partition
	o.Offset.Offset = offset
	return o
}

func (p *Plan) patchBody(to int64) []byte {
	body, _ := json.Marshal(sinkOffsets{[]sinkOffset{p.sinkOffset(to)}}) // strings and numbers cannot fail
	return body
}

func (p *Plan) connectorPath(action string) string {
	return "/connectors/" + url.PathEscape(p.Connector) + "/" + action
}

// ConnectSteps gives the commands by which a person sets the plan's connector to an offset.
func (p *Plan) ConnectSteps(to int64) []string {
	curl := func(action string, args ...string) string {
		return shell.Command(append([]string{"curl", "-fsS"}, args...)...) + ` "${CONNECT_URL:-http://localhost:8083}"` + shell.Command(p.connectorPath(action))
	}
	return []string{
		curl("stop", "-X", "PUT"),
		curl("offsets", "--retry", "8", "--retry-all-errors", "-X", "PATCH", "-H", "Content-Type: application/json", "-d", string(p.patchBody(to))),
		curl("resume", "-X", "PUT"),
	}
}

// ask decodes the answer into answer, unless that is nil.
func (w *Worker) ask(ctx context.Context, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, w.address+path, bytes.NewReader(body))
	if err != nil {
		return errors.New("the address of Connect is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("cannot reach Connect: %w; check --connect-url", errors.Unwrap(err)) // the outer error has the URL
	}
	defer resp.Body.Close()

	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer))
	if resp.StatusCode >= http.StatusMultipleChoices {
		var refusal struct{ Message string }
		_ = decoder.Decode(&refusal) // the status says enough without it
		return fmt.Errorf("to %s %s, Connect answered %d %.300q", method, path, resp.StatusCode, refusal.Message)
	}
	if answer != nil && decoder.Decode(answer) != nil {
		return fmt.Errorf("the answer to %s %s is not Connect's; check --connect-url", method, path)
	}
	return nil
}

// moveConnector leaves a connector stopped or paused only if it was so before.
func (c *Client) moveConnector(ctx context.Context, plan *Plan, o Options) (err error) {
	worker := o.Connect
	var known sinkOffsets
	var status struct{ Connector struct{ State string } }
	if err := worker.ask(ctx, http.MethodGet, plan.connectorPath("offsets"), nil, &known); err != nil {
		return fmt.Errorf("%w; it must run the connector %q, and be of Kafka 3.6 or later", err, plan.Connector)
	}
	if !slices.Contains(known.Offsets, plan.sinkOffset(plan.From)) {
		return fmt.Errorf("that worker does not have %q at offset %d of %s, so nothing was changed; check that it reads this cluster", plan.Connector, plan.From, plan.partition())
	}
	if err := worker.ask(ctx, http.MethodGet, plan.connectorPath("status"), nil, &status); err != nil {
		return err
	}

	back := cmp.Or(map[string]string{"STOPPED": "stop", "PAUSED": "pause"}[status.Connector.State], "resume")
	surely := context.WithoutCancel(ctx)
	defer func() {
		if failure := worker.ask(surely, http.MethodPut, plan.connectorPath(back), nil, nil); failure != nil {
			err = errors.Join(err, fmt.Errorf("%w, and the connector may still be stopped, so resume it: %w", errUnsure, failure))
		} else if back != "resume" {
			o.Progress("The connector was " + status.Connector.State + " before, and is left so. Resume it when you are ready.")
		}
	}()
	o.Progress("Stopping the connector.")
	if err := worker.ask(surely, http.MethodPut, plan.connectorPath("stop"), nil, nil); err != nil {
		return err
	}

	waiting := o
	waiting.Progress = func(string) {}
	waiting.Quiet = 2 * pollEvery // only Connect commits for its sinks
	if err := c.awaitStop(ctx, plan, waiting); err != nil {
		return err
	}
	if err := worker.patch(surely, plan); err != nil {
		return fmt.Errorf("%w: %w", errUnsure, err)
	}
	return c.readBack(surely, plan, 0)
}

// patch tries again for a while, since a worker refuses until it has heard that the last task has stopped.
func (w *Worker) patch(ctx context.Context, plan *Plan) error {
	const patience = 30 * time.Second
	for started := time.Now(); ; kafka.Sleep(ctx, time.Second) {
		err := w.ask(ctx, http.MethodPatch, plan.connectorPath("offsets"), plan.patchBody(plan.To), nil)
		if err == nil || time.Since(started) > patience {
			return err
		}
	}
}
