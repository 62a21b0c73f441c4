package plot

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"

	"lagwatch/internal/text/human"
)

// A point is in pixels, from the top left.
type point struct{ x, y float64 }

// A canvas draws lines and text.
type canvas struct {
	image  *image.RGBA
	face   font.Face
	raster vector.Rasterizer
}

// newCanvas parses the font each time, so that a process which never draws keeps nothing of it in memory.
func newCanvas() (*canvas, error) {
	parsed, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(parsed, &opentype.FaceOptions{Size: textSize, DPI: 72})
	if err != nil {
		return nil, err
	}
	c := &canvas{image: image.NewRGBA(image.Rect(0, 0, width, height)), face: face}
	c.fill(c.image.Bounds(), color.White)
	return c, nil
}

func (c *canvas) fill(area image.Rectangle, colour color.Color) {
	draw.Draw(c.image, area, image.NewUniform(colour), image.Point{}, draw.Over)
}

// line joins some points, and leaves a gap at each whose y is NaN.
func (c *canvas) line(points []point, thickness float64, colour color.Color) {
	c.raster.Reset(width, height)
	for i, p := range points {
		if math.IsNaN(p.y) {
			continue
		}
		c.addDot(p, thickness/2) // rounds the joint, and shows a point that has no neighbours
		if i > 0 && !math.IsNaN(points[i-1].y) {
			c.addSegment(points[i-1], p, thickness/2)
		}
	}
	c.raster.Draw(c.image, c.image.Bounds(), image.NewUniform(colour), image.Point{})
}

// Dots and segments all run clockwise, since shapes that run opposite ways cancel where they overlap.

func (c *canvas) addDot(centre point, radius float64) {
	const corners = 12
	var outline []point
	for i := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / corners)
		outline = append(outline, point{centre.x + radius*cos, centre.y + radius*sin})
	}
	c.addShape(outline...)
}

func (c *canvas) addSegment(a, b point, radius float64) {
	sin, cos := math.Sincos(math.Atan2(b.y-a.y, b.x-a.x))
	dx, dy := radius*sin, -radius*cos
	c.addShape(point{a.x + dx, a.y + dy}, point{b.x + dx, b.y + dy}, point{b.x - dx, b.y - dy}, point{a.x - dx, a.y - dy})
}

func (c *canvas) addShape(outline ...point) {
	c.raster.MoveTo(float32(outline[0].x), float32(outline[0].y))
	for _, p := range outline[1:] {
		c.raster.LineTo(float32(p.x), float32(p.y))
	}
	c.raster.ClosePath()
}

// text starts at x, stands on y, and returns the x at which it ends.
func (c *canvas) text(text string, x, y int, colour color.Color) int {
	drawer := font.Drawer{Dst: c.image, Src: image.NewUniform(colour), Face: c.face, Dot: fixed.P(x, y)}
	drawer.DrawString(text)
	return drawer.Dot.X.Ceil()
}

func (c *canvas) widthOf(text string) int { return font.MeasureString(c.face, text).Ceil() }

// fit shortens a text to some width.
func (c *canvas) fit(text string, pixels int) string {
	for keep := 100; keep > 1; keep-- {
		if short := human.Shorten(text, keep); c.widthOf(short) <= pixels {
			return short
		}
	}
	return "…"
}
