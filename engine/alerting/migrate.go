package alerting

import (
	"strconv"
	"strings"
)

// Migrate fills in the Diagnosis of an alert that was stored without one, as the first release of format 1 did.
// Such an alert has its cause and its partitions only in its annotations.
func Migrate(a Alert) Alert {
	if a.Diagnosis.Cause != "" {
		return a
	}
	a.Diagnosis = Diagnosis{Cause: a.Annotations["cause"]}
	for listed := range strings.SplitSeq(a.Annotations["partitions"], ",") {
		// A partition is listed as "orders:3", or as "3" if they are all of one topic.
		topic, number, hasTopic := strings.Cut(listed, ":")
		if !hasTopic {
			topic = a.Annotations["topics"]
			number = listed
		}
		if partition, err := strconv.ParseInt(number, 10, 32); err == nil {
			a.Diagnosis.Add(topic, int32(partition))
		}
	}
	return a
}
