// Package plot draws the chart of an incident as a PNG, in type that can be read on a phone.
package plot

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"time"

	"lagwatch/internal/text/human"
)

// Sizes in pixels. A phone shows the picture about 340 points wide, and so the text at 12 points.
const (
	width    = 960
	height   = 840
	textSize = 34
	margin   = 24
	left     = 124 // of the panels
	right    = width - 36
)

// lead is how much of the time before the onset is shown.
const lead = 15 * time.Minute

var (
	lagPanel  = image.Rect(left, 190, right, 480)
	ratePanel = image.Rect(left, 580, right, 760)

	// The lines differ in lightness too, for readers who cannot tell their hues apart.
	ink      = color.Gray{Y: 0x1d}
	faint    = color.Gray{Y: 0x5c}
	grid     = color.Gray{Y: 0xd8}
	blue     = color.RGBA{R: 0x00, G: 0x5a, B: 0xb5, A: 0xff}
	orange   = color.RGBA{R: 0xd9, G: 0x7a, B: 0x00, A: 0xff}
	red      = color.RGBA{R: 0xc4, G: 0x1e, B: 0x3a, A: 0xff}
	faintRed = color.NRGBA{R: 0xc4, G: 0x1e, B: 0x3a, A: 0x14}
)

var errTooLittle = errors.New("a chart needs the lag at two times")

// A Chart is a group's past. Its three lists are equally long, have a value for each Step, and hold NaN where that
// is unknown.
type Chart struct {
	Title              string
	From, To           time.Time // To lies in the last step, which may not be over
	Step               time.Duration
	Lag                []float64 // records
	Produced, Consumed []float64 // records a second
	Onset              time.Time
}

// PNG draws the lag above the rates. It fails if fewer than two values of the lag are known.
func (c Chart) PNG() ([]byte, error) {
	c = c.trimmed()
	if len(c.Lag) < 2 || !slices.ContainsFunc(c.Lag[1:], isKnown) {
		return nil, errTooLittle
	}
	picture, err := newCanvas()
	if err != nil {
		return nil, err
	}

	c.drawHeadings(picture)
	c.drawTimes(picture)
	lagTop := drawScale(picture, lagPanel, c.Lag)
	rateTop := drawScale(picture, ratePanel, slices.Concat(c.Produced, c.Consumed))
	c.drawOnset(picture)
	picture.line(c.points(c.Lag, lagPanel, lagTop), 7, ink)
	picture.line(c.points(c.Produced, ratePanel, rateTop), 10, orange) // wider, so that it shows where the rates are equal
	picture.line(c.points(c.Consumed, ratePanel, rateTop), 5, blue)

	var out bytes.Buffer
	err = png.Encode(&out, picture.image)
	return out.Bytes(), err
}

func isKnown(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// trimmed starts at the first known lag within the lead.
func (c Chart) trimmed() Chart {
	first := 0
	for first < len(c.Lag) && (!isKnown(c.Lag[first]) || c.timeOf(first).Before(c.Onset.Add(-lead))) {
		first++
	}
	c.From = c.timeOf(first)
	c.Lag = c.Lag[first:]
	c.Produced = c.Produced[first:]
	c.Consumed = c.Consumed[first:]
	return c
}

// timeOf gives the start of a value's step.
func (c Chart) timeOf(i int) time.Time { return c.From.Add(time.Duration(i) * c.Step) }

func (c Chart) xOf(at time.Time) float64 {
	share := float64(at.Sub(c.From)) / float64(c.To.Sub(c.From))
	return left + (right-left)*min(max(share, 0), 1)
}

// points puts each value at the end of its step, since it is the last or the greatest of that step.
func (c Chart) points(values []float64, panel image.Rectangle, top float64) (points []point) {
	for i, value := range values {
		p := point{x: c.xOf(c.timeOf(i + 1)), y: math.NaN()}
		if isKnown(value) {
			p.y = float64(panel.Max.Y) - float64(panel.Dy())*max(value, 0)/top
		}
		points = append(points, p)
	}
	return points
}

func (c Chart) drawHeadings(picture *canvas) {
	picture.text(picture.fit(human.Printable(c.Title), width-2*margin), margin, 52, ink)
	picture.text("Lag, in records", margin, lagPanel.Min.Y-36, faint)

	y := ratePanel.Min.Y - 36
	x := picture.text("Records a second:  ", margin, y, faint)
	x = picture.text("— produced  ", x, y, orange)
	picture.text("— consumed", x, y, blue)
}

func (c Chart) drawTimes(picture *canvas) {
	y := ratePanel.Max.Y + 54
	zoneEnd := picture.text("UTC", margin, y, ink)
	times, layout := ticks(c.From, c.To)
	for _, at := range times {
		x := int(c.xOf(at))
		for _, panel := range []image.Rectangle{lagPanel, ratePanel} {
			picture.fill(image.Rect(x-1, panel.Min.Y, x+1, panel.Max.Y+10), grid)
		}
		label := at.UTC().Format(layout)
		start := x - picture.widthOf(label)/2
		if start > zoneEnd+8 && start+picture.widthOf(label) < width {
			picture.text(label, start, y, faint)
		}
	}
}

// drawScale returns the value at the top of the panel.
func drawScale(picture *canvas, panel image.Rectangle, values []float64) (top float64) {
	for _, value := range values {
		if isKnown(value) {
			top = max(top, value)
		}
	}
	top = roundUp(top)
	for _, share := range []float64{0, 0.5, 1} {
		y := panel.Max.Y - int(share*float64(panel.Dy()))
		picture.fill(image.Rect(left, y-1, right, y+1), grid)
		label := compact(share * top)
		picture.text(label, left-14-picture.widthOf(label), y+textSize/3, faint)
	}
	return top
}

// drawOnset tints all that follows the onset.
func (c Chart) drawOnset(picture *canvas) {
	x := int(c.xOf(c.Onset))
	label := "Onset " + c.Onset.UTC().Format("2006-01-02 15:04:05 UTC")
	isShown := !c.Onset.Before(c.From)
	if !isShown {
		label += ", before this chart"
	}
	picture.text(label, margin, 98, red)
	for _, panel := range []image.Rectangle{lagPanel, ratePanel} {
		picture.fill(image.Rect(x, panel.Min.Y, right, panel.Max.Y), faintRed)
		if isShown {
			picture.fill(image.Rect(x-2, panel.Min.Y, x+3, panel.Max.Y), red)
		}
	}
	if !isShown {
		return
	}

	// Left of the line the lag is low, so the word hides nothing there.
	start := x - 12 - picture.widthOf("onset")
	if start < left {
		start = x + 14
	}
	picture.text("onset", start, lagPanel.Min.Y+textSize+4, red)
}
