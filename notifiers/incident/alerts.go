package incident

import (
	"slices"
	"strings"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/policy"
)

type firingAlert struct {
	alerting.Alert
	destinations []policy.Destination // nil until they are needed
}

// firingAlerts are sorted by fingerprint. Most incidents have one, for which a map would be large and slow to go through.
type firingAlerts []*firingAlert

func (f firingAlerts) search(fingerprint string) (i int, found bool) {
	return slices.BinarySearchFunc(f, fingerprint, func(a *firingAlert, wanted string) int { return strings.Compare(a.Fingerprint, wanted) })
}

// get gives nil if there is no such alert.
func (f firingAlerts) get(fingerprint string) *firingAlert {
	if i, found := f.search(fingerprint); found {
		return f[i]
	}
	return nil
}

func (f *firingAlerts) put(a alerting.Alert) {
	if i, found := f.search(a.Fingerprint); found {
		(*f)[i] = &firingAlert{Alert: a}
	} else {
		*f = slices.Insert(*f, i, &firingAlert{Alert: a})
	}
}

func (f *firingAlerts) remove(fingerprint string) {
	if i, found := f.search(fingerprint); found {
		*f = slices.Delete(*f, i, i+1)
	}
}
