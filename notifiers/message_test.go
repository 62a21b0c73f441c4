package notifiers

import (
	"encoding/json"
	"testing"
)

func TestAStoredMessageKeepsItsNews(t *testing.T) {
	const stored = `{"receiver":"pager","reason":"severity rose","alerts":[{"fingerprint":"a","state":"firing"},` +
		`{"fingerprint":"b","state":"firing"}],"serial":7,"news":["b"]}`
	var m Message
	if err := json.Unmarshal([]byte(stored), &m); err != nil || m.Serial != 7 || m.IsNews(m.Alerts[0]) || !m.IsNews(m.Alerts[1]) {
		t.Errorf("%+v, %v", m, err)
	}
}
