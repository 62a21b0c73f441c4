package diagnose

import (
	"fmt"

	"lagwatch/internal/text/human"
)

// failureCauses lie in what becomes of the records that the group reads.
var failureCauses = []row{
	{
		name:  "failing",
		pace:  UnevenPace,
		check: passesRecordsOn,
		evidence: "For two minutes it has passed far more of its records than usual to its " +
			"[retry or dead-letter topics](frameworks.md#retry-and-dead-letter-topics).",
		overrules:   always,
		lastingHarm: true,
		help:        PeekAtFailures,
		advice: fixed("Find out why its records fail: its log has the error, and so, as a rule, do the headers of a failed record. " +
			"Look at the last deploy and at the services that it calls. More members will not help. Once it is mended, replay the dead letters."),
		detail: func(f Facts) string {
			failure := f.Failure
			if failure == nil {
				return ""
			}
			return fmt.Sprintf("%s gets %s, which is %s of what the group reads, where %s is usual.",
				failure.Topic, human.Rate(failure.Rate), percent(failure.Share), percent(failure.Usual))
		},
	},
}

// passesRecordsOn leaves a group that has stopped to the causes that say why.
func passesRecordsOn(ev *evidence) (bool, partitions) {
	return ev.IsFailing && (len(ev.lagging) == 0 || !ev.isStopped()), nil
}

// A Failure is how a group passes records to one of its retry or dead-letter topics.
type Failure struct {
	Topic        string
	Rate         float64 // of that topic
	Share, Usual float64 // of the group's records
}

func percent(share float64) string { return human.Number(100*min(1, share)) + "%" }

// retriesAdvice is for the reader of a retry or dead-letter topic whose traffic has risen.
func retriesAdvice(f Facts) string {
	return fmt.Sprintf("This traffic is the records that fail on %s, so find out why they do. More members here would only try them again sooner.", f.FailuresOf)
}
