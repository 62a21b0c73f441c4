package timeline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lagwatch/engine/alerting"
)

// These functions tell what they can of a line without decoding it. A quote inside a JSON string is escaped,
// so no name or text can pass for a key.

// ending gives the end of a JSON string that ends in some name. Without the opening quote, it is quicker to look for.
func ending(name string) []byte {
	if name == "" {
		return nil
	}
	text, _ := json.Marshal(name)
	return text[1:]
}

// idOf gives nil if the line does not begin with one.
func idOf(line []byte) []byte {
	rest, hasID := bytes.CutPrefix(line, []byte(`{"id":"`))
	if end := bytes.IndexByte(rest, '"'); hasID && end > 0 {
		return rest[:end]
	}
	return nil
}

// openedAtOf is not misled by labels with the names of these two keys, since labels are sorted.
func openedAtOf(line []byte) (at time.Time, isKnown bool) {
	_, rest, _ := bytes.Cut(line, []byte(`pened_at":"`)) // few other keys have a p
	text, rest, _ := bytes.Cut(rest, []byte(`"`))
	isKnown = bytes.HasPrefix(rest, []byte(`,"closed_at":`)) && at.UnmarshalText(text) == nil
	return at, isKnown
}

// looksWhole is false of a line that a crash has cut off.
func looksWhole(line []byte) bool {
	return bytes.HasSuffix(line, []byte("}")) && bytes.Count(line, []byte("{")) == bytes.Count(line, []byte("}"))
}

// A sieve has the texts that a summary's line must hold to pass a filter. A line that holds them may still not pass.
type sieve struct {
	cluster, owner, origin, storm []byte
	words                         [][]byte // of the search, without anything that JSON escapes
	lowered                       []byte   // the buffer of inLowerCase
}

func (f Filter) sieve() sieve {
	_, owner, _ := strings.Cut(f.Owner, "=")
	isBreak := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	return sieve{
		cluster: ending(f.Cluster), owner: ending(owner), origin: ending(f.Origin), storm: ending(f.Storm),
		words: bytes.FieldsFunc([]byte(f.Search), isBreak),
	}
}

// mayNeed is true wherever [Filter.MayNeed] is.
func (s *sieve) mayNeed(line []byte) bool {
	return bytes.Contains(line, s.cluster) && (bytes.Contains(line, s.owner) || bytes.Contains(line, []byte(alerting.StormPrefix)))
}

// mayFitNarrowing is true wherever [Filter.fitsNarrowing] is.
func (s *sieve) mayFitNarrowing(line []byte) bool {
	if !bytes.Contains(line, s.origin) || !bytes.Contains(line, s.storm) {
		return false
	}
	if len(s.words) > 0 {
		line = s.inLowerCase(line)
	}
	return !slices.ContainsFunc(s.words, func(word []byte) bool { return !bytes.Contains(line, word) })
}

// inLowerCase is [bytes.ToLower] without the garbage, for the usual line. Its result lasts until the next call.
func (s *sieve) inLowerCase(line []byte) []byte {
	s.lowered = append(s.lowered[:0], line...)
	lowered := s.lowered
	for i, c := range lowered {
		if c >= utf8.RuneSelf {
			return bytes.ToLower(line)
		}
		if 'A' <= c && c <= 'Z' {
			lowered[i] = c - 'A' + 'a'
		}
	}
	return lowered
}
