package meter

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"text/template"
	"time"
)

const testAllowance = 1 << 20

func run(source string) (string, error) {
	var m Meter
	t, err := template.New("").Funcs(m.Functions()).Parse(source)
	if err != nil {
		return "", err
	}
	Rewrite(t)
	m.Reset(testAllowance)
	return m.Execute(t, data)
}

var data = map[string]any{"list": []int{1, 2, 3}, "text": "a<b", "at": time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC), "none": nil}

var endless = []string{
	`{{range 100000000000}}{{end}}`,
	`{{range 100000}}{{range 100000}}{{continue}}{{end}}{{end}}`,
	`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`,
	`{{$x := "x"}}{{range 60}}{{$x = print $x $x}}{{end}}`,
	`{{$x := "2"}}{{range 200}}{{$x = $.at.Format $x}}{{end}}`,
	`{{"\\"` + strings.Repeat("|js", 60) + `}}`,
	`{{printf "` + strings.Repeat("%[1]999999d", 5000) + `" 1}}`,
	`{{printf "%999999v" .}}`,
	`{{printf "%*d%*d" 999999 1 999999 1}}`,
}

func TestNoTemplateOutrunsItsAllowance(t *testing.T) {
	for _, source := range endless {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := run(source)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errTooMuchWork) || used > 50*testAllowance {
			t.Errorf("%.60s: %.200v, after %d bytes", source, err, used)
		}
	}
}

func TestAnOrdinaryTemplateGivesWhatItWouldUnmetered(t *testing.T) {
	for _, source := range []string{
		`{{range $i, $n := .list}}{{if $i}}, {{end}}{{printf "%03d" $n}}{{else}}none{{end}}`,
		`{{.text | html}} {{.missing}} {{.none}} {{if .none}}a{{else if and .text (not .none)}}b{{end}}`,
		`{{with .at}}{{.Format "2006"}}{{end}} {{(.at.AddDate 1 0 0).Year}} {{len .list | eq 3}} {{or .missing "x"}}`,
		`{{define "n"}}<{{.}}>{{end}}{{template "n" index .list 1}}{{range 3}}{{.}}{{break}}{{end}}`,
	} {
		var want strings.Builder
		_ = template.Must(template.New("").Parse(source)).Execute(&want, data)
		if got, err := run(source); got != want.String() || err != nil {
			t.Errorf("%s gives %q and %v, want %q", source, got, err, want.String())
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, source := range endless {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if text, _ := run(source); len(text) > testAllowance {
			t.Errorf("it made %d bytes", len(text))
		}
	})
}
