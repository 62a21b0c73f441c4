package plot

import (
	"bytes"
	"errors"
	"flag"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var pictures = flag.String("pictures", "", "save each test's chart in this folder")

var dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// stall gives an hour in which a group stops consuming at some minute.
func stall(minute int) Chart {
	c := Chart{Title: "order-processor", From: dawn, Step: 20 * time.Second, Onset: dawn.Add(time.Duration(minute) * time.Minute)}
	c.To = dawn.Add(time.Hour)
	for i := range 180 {
		rate := 48 + 6*math.Sin(float64(i)/3)
		stalledFor := max(0, c.timeOf(i+1).Sub(c.Onset).Seconds())
		c.Lag = append(c.Lag, 4*rate+48*stalledFor)
		c.Produced = append(c.Produced, rate)
		c.Consumed = append(c.Consumed, max(0, rate-stalledFor))
	}
	return c
}

func drawn(t *testing.T, c Chart) image.Image {
	t.Helper()
	data, err := c.PNG()
	if err == nil && *pictures != "" {
		err = os.WriteFile(filepath.Join(*pictures, t.Name()+".png"), data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

// columnHas reports whether the panel of the lag has a colour at some share of its width.
func columnHas(picture image.Image, share float64, colour color.Color) bool {
	for y := lagPanel.Min.Y; y <= lagPanel.Max.Y; y++ {
		if color.RGBAModel.Convert(picture.At(left+int(share*(right-left)), y)) == color.RGBAModel.Convert(colour) {
			return true
		}
	}
	return false
}

func TestTheOnsetIsMarkedAtItsTime(t *testing.T) {
	picture := drawn(t, stall(55)) // it shows the 15 minutes before the onset, and the 5 after
	if !columnHas(picture, 0.75, red) || columnHas(picture, 0.8, red) || columnHas(picture, 0.5, red) {
		t.Error("the mark is not three quarters of the way along")
	}
}

func TestTheChartEndsAtThePresentAndNotWithItsLastStep(t *testing.T) {
	values := []float64{1, 2}
	c := Chart{From: dawn, To: dawn.Add(30 * time.Second), Step: 20 * time.Second, Lag: values, Produced: values, Consumed: values}
	c.Onset = dawn.Add(15 * time.Second)
	if !columnHas(drawn(t, c), 0.5, red) {
		t.Error("the mark is not half way along")
	}
}

func TestAnOnsetBeforeTheChartHasNoMark(t *testing.T) {
	if columnHas(drawn(t, stall(-30)), 0, red) {
		t.Error("the chart's start is marked as the onset")
	}
}

func TestWhatIsUnknownIsAGap(t *testing.T) {
	c := stall(55)
	for i := 140; i < 155; i++ {
		c.Lag[i] = math.NaN()
	}
	if picture := drawn(t, c); columnHas(picture, 0.45, ink) || !columnHas(picture, 0.2, ink) {
		t.Error("the line does not break where the lag is unknown")
	}
}

func TestExtremeValuesAndNamesAreDrawn(t *testing.T) {
	c := Chart{Title: strings.Repeat("é\x1b界", 10_000), From: dawn, Step: 20 * time.Second, Onset: dawn.Add(time.Second)}
	c.To = dawn.Add(time.Minute)
	c.Lag = []float64{0, math.MaxInt64, math.Inf(1)}
	c.Produced = []float64{math.NaN(), math.NaN(), math.NaN()}
	c.Consumed = []float64{-1, 0, 0.001}
	if !columnHas(drawn(t, c), 0.5, ink) {
		t.Error("there is no line")
	}
}

func TestOneValueIsNoChart(t *testing.T) {
	for _, lag := range [][]float64{nil, {math.NaN(), 1}, {1, math.NaN()}} {
		c := Chart{From: dawn, Step: time.Second, Onset: dawn, Lag: lag, Produced: lag, Consumed: lag}
		if _, err := c.PNG(); !errors.Is(err, errTooLittle) {
			t.Errorf("%v: %v", lag, err)
		}
	}
}

func TestAnAxisEndsAtARoundNumber(t *testing.T) {
	for greatest, want := range map[float64]string{0: "1 2", 2.5: "1.5 3", 55: "30 60", 1000: "500 1k", 2100: "1.5k 3k", 8.1e8: "500M 1G"} {
		top := roundUp(greatest)
		if got := compact(top/2) + " " + compact(top); got != want {
			t.Errorf("%v: got %s, want %s", greatest, got, want)
		}
	}
}
