package slackapp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/engine/series"
	"lagwatch/internal/api/query"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/slack"
	"lagwatch/notifiers/slack/plot"
)

const (
	// chartEvery is the least time between two charts of one receiver.
	chartEvery = 3 * time.Second
	// chartWithin is how long after its page a chart is given up on. It bounds those that wait.
	chartWithin = 10 * time.Minute
	chartFile   = "lag.png"
)

// A wantedChart is one that a page is waiting for.
type wantedChart struct {
	notifiers.Subject
	incident string // its id
	below    post
}

// postCharts posts at most one chart for each receiver.
func (a *App) postCharts(ctx context.Context, now time.Time) {
	for _, r := range a.allReceivers() {
		if !r.charts.isPaused(now) {
			r.postChart(ctx, now)
		}
	}
}

func (r *receiver) postChart(ctx context.Context, now time.Time) {
	wanted := r.wantedCharts(now)
	if len(wanted) == 0 {
		return
	}
	open := r.app.ownIncidents()
	for _, w := range wanted {
		in, isOpen := open[w.Subject]
		if !isOpen || in.ID != w.incident {
			continue
		}
		picture, err := r.app.draw(ctx, in)
		if err != nil { // as when too little is known yet, just after a start
			continue
		}

		err = r.upload(ctx, w, in, picture)
		if err == nil {
			r.charts.clear()
		} else if ctx.Err() == nil && r.charts.note(now) {
			r.app.log.Warn("cannot post charts to Slack; pages are still sent", "receiver", r.Name, "error", r.chartFailure(err))
		}
		return
	}
}

// wantedCharts is in no order, so one that always fails cannot hold up the rest.
func (r *receiver) wantedCharts(now time.Time) (wanted []wantedChart) {
	for _, s := range r.subjects() {
		p, _ := r.load(s)
		below := p.lastWithButtons()
		if below != nil && !p.Charted && p.Alert["group"] != "" && now.Sub(p.ChartDue) < chartWithin {
			wanted = append(wanted, wantedChart{Subject: s, incident: p.Incident, below: *below})
		}
	}
	return wanted
}

func (a *App) draw(ctx context.Context, in incident.Summary) (png []byte, err error) {
	past, err := query.GetHistory.Ask(ctx, a.clusters, query.Query{Cluster: in.Cluster, Group: in.Group, Local: true})
	if err != nil {
		return nil, err
	}
	series := past.History.Series
	return plot.Chart{
		Title:    in.Group,
		From:     series.From,
		To:       past.At,
		Step:     time.Duration(series.StepSeconds * float64(time.Second)),
		Lag:      numbers(series.Lag),
		Produced: numbers(series.ProduceRate),
		Consumed: numbers(series.ConsumeRate),
		Onset:    in.OnsetAt,
	}.PNG()
}

func numbers(values []series.Value) (all []float64) {
	for _, v := range values {
		all = append(all, v.Number)
	}
	return all
}

// upload may be tried again after a failure. Only its last request shows anything, and that is made at most once.
func (r *receiver) upload(ctx context.Context, w wantedChart, in incident.Summary, picture []byte) error {
	client := r.Bot.API(notifiers.NoGate{})
	title := slack.Inert("Lag of "+human.Printable(in.Group), 200)
	file, err := client.GetUploadURLExternalContext(ctx, slackapi.GetUploadURLExternalParameters{
		FileName: chartFile,
		FileSize: len(picture),
		AltTxt:   fmt.Sprintf("%s, and its rates. The onset was at %s.", title, human.Minute(in.OnsetAt)),
	})
	if err != nil {
		return err
	}
	if file.UploadURL == "" {
		return errors.New("its answer does not say where to upload")
	}
	err = client.UploadToURL(ctx, slackapi.UploadToURLParameters{UploadURL: file.UploadURL, Filename: chartFile, Reader: bytes.NewReader(picture)})
	if err != nil || !r.claimChart(w) {
		return err
	}
	_, err = client.CompleteUploadExternalContext(ctx, slackapi.CompleteUploadExternalParameters{
		Files:           []slackapi.FileSummary{{ID: file.FileID, Title: title}},
		Channel:         w.below.Channel,
		ThreadTimestamp: w.below.thread(),
	})
	return err
}

// claimChart stores that the chart is posted, before it is. So a crash can lose a chart, but cannot repeat one.
func (r *receiver) claimChart(w wantedChart) bool {
	isClaimed := false
	isSaved := r.change(w.Subject, func(p *page) {
		isClaimed = p.Incident == w.incident && !p.Charted
		p.Charted = p.Charted || isClaimed
	})
	r.app.clusters.Dispatcher.Flush(w.Cluster, w.Group)
	return isSaved && isClaimed
}

func (r *receiver) chartFailure(err error) string {
	reason := describe(err)
	switch slackCode(err) {
	case "missing_scope":
		return reason + "; " + scopeCure("files:write")
	case "not_in_channel", "channel_not_found":
		return reason + "; invite the app to the channel"
	default:
		return reason
	}
}
