package human

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// The second slash is optional, because cleaning a URL as if it were a path drops it.
	webAddress = regexp.MustCompile(`(https?://?)(?:[^/\s"]*@)?([^/?\s"]*)([/?][^\s"]+)?`)
	longWord   = regexp.MustCompile(`[A-Za-z0-9+=_-]{16,}`)
)

// WithoutURLs cuts each URL in a text down to its host. A webhook's URL is a secret, and an error may quote one that
// was given in the wrong place.
func WithoutURLs(text string) string {
	return webAddress.ReplaceAllStringFunc(text, func(address string) string {
		parts := webAddress.FindStringSubmatch(address)
		if parts[3] == "" {
			return parts[1] + parts[2]
		}
		return parts[1] + parts[2] + "/…"
	})
}

// LooksSecret reports whether a text holds the path or password of a URL, or a long word such as a token is.
func LooksSecret(text string) bool {
	for _, word := range longWord.FindAllString(text, -1) {
		if strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter) {
			return true
		}
	}
	return WithoutURLs(text) != text
}
