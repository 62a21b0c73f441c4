package main

import (
	"fmt"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

// showNormal says what is normal for each topic of a group.
func showNormal(envelopes []view.Envelope) (text string) {
	for _, e := range envelopes {
		text += fmt.Sprintf("\nWhat is normal on %s:\n", human.Printable(e.Topic))
		text += indent(paragraph(e.Description + " " + e.Basis))
	}
	return text
}
