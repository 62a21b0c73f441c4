package slackapp

import (
	"bytes"
	"image/png"
	"testing"
	"time"
)

func TestAnIncidentGetsOneChartInItsThread(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.postCharts(t.Context(), time.Now())
	chart := w.slack.Await("Lag of billing")
	if _, err := png.Decode(bytes.NewReader(chart.File)); err != nil || chart.ThreadTS != page.TS {
		t.Errorf("the chart is in the thread %q; error: %v", chart.ThreadTS, err)
	}

	w.setLag("billing", 90)
	w.postCharts(t.Context(), time.Now())
	w.stop()
	w.start()
	if wanted := w.allReceivers()[0].wantedCharts(time.Now()); len(wanted) > 0 || len(w.slack.Find("Lag of")) != 1 {
		t.Errorf("there are %d charts, and %d to come", len(w.slack.Find("Lag of")), len(wanted))
	}
}

func TestNoPageWaitsForAChart(t *testing.T) {
	w := newWorld(t)
	w.page()
	release := w.slack.Hold("files.completeUploadExternal")
	posted := make(chan struct{})
	go func() {
		w.postCharts(t.Context(), time.Now())
		close(posted)
	}()
	w.slack.Until("an upload", func() bool { return w.slack.Calls("files.completeUploadExternal") == 1 })
	w.setLag("billing", 90)
	select {
	case <-posted:
		t.Error("the rise in severity waited until the chart had timed out")
	default:
		w.slack.Await("CRITICAL")
	}
	release()
	<-posted
}

func TestAMissingScopeIsLoggedOnceAndHarmsNothing(t *testing.T) {
	w := newWorld(t)
	w.slack.SetScopes("chat:write")
	w.page()
	now := time.Now()
	for _, after := range []time.Duration{0, time.Second, time.Minute, time.Hour} { // the second is in a pause, and the last too late
		w.postCharts(t.Context(), now.Add(after))
	}
	calls, warnings := w.slack.Calls("files.getUploadURLExternal"), w.logged.count("add the bot scope files:write")
	if stats := w.dispatcher.Receivers()["chat"]; calls != 2 || warnings != 1 || stats.LastError != "" {
		t.Errorf("%d calls and %d warnings; the receiver is %+v", calls, warnings, stats)
	}

	w.slack.SetScopes("chat:write,files:write")
	w.postCharts(t.Context(), now.Add(5*time.Minute))
	w.postCharts(t.Context(), now.Add(6*time.Minute))
	if charts := w.slack.Find("Lag of"); len(charts) != 1 {
		t.Errorf("%d charts once the scope is there", len(charts))
	}
}

func TestAChartThatMayHaveBeenPostedIsNotPostedAgain(t *testing.T) {
	w := newWorld(t)
	w.slack.Refuse("files.completeUploadExternal", "fatal_error") // which may have partly succeeded
	w.page()
	w.postCharts(t.Context(), time.Now())
	w.postCharts(t.Context(), time.Now().Add(time.Minute))
	if calls := w.slack.Calls("files.completeUploadExternal"); calls != 1 {
		t.Errorf("%d calls", calls)
	}
}
