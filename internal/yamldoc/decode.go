package yamldoc

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// Decode fills a struct from a node, by its fields' yaml tags. A field may also have
// jsonschema:"required". Numbers cannot be negative. One value may stand for a list of one.
func (d *Document) Decode(n *yaml.Node, what string, into any) {
	d.decode(n, what, reflect.ValueOf(into).Elem())
}

// Of gives where the value at an address was read from, or else the file as a whole.
func (d *Document) Of(address any) Position { return cmp.Or(d.places[address], Position{File: d.Name}) }

func (d *Document) decode(n *yaml.Node, what string, v reflect.Value) {
	n = resolve(n)
	if d.places == nil {
		d.places = map[any]Position{}
	}
	d.places[v.Addr().Interface()] = d.At(n)
	if parser, parses := v.Addr().Interface().(encoding.TextUnmarshaler); parses {
		if text, ok := d.Scalar(n, what); ok {
			if err := parser.UnmarshalText([]byte(text)); err != nil {
				d.Fail(n, "%s: %v", what, err)
			}
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, what, v.Elem())
	case reflect.Struct:
		d.decodeStruct(n, what, v)
	case reflect.Slice:
		d.decodeList(n, what, v)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, e := range d.Entries(n, what) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.decode(e.Key, what, key)
			d.decode(e.Value, what, value)
			v.SetMapIndex(key, value)
		}
	case reflect.Interface:
		d.decodeAny(n, what, v)
	default:
		if text, ok := d.Scalar(n, what); ok && !IsNull(n) {
			if err := setScalar(v, text); err != nil {
				d.Fail(n, "%s %v", what, err)
			}
		}
	}
}

func (d *Document) decodeStruct(n *yaml.Node, what string, v reflect.Value) {
	var keys []string
	for field := range v.Type().Fields() {
		if field.IsExported() {
			keys = append(keys, keyOf(field))
		}
	}
	before := d.Mistakes()
	given := d.Fields(n, what, keys...)
	misspelt := d.Mistakes() > before // which is one mistake, not two
	for field := range v.Type().Fields() {
		if key := keyOf(field); field.IsExported() && given[key] != nil {
			d.decode(given[key], key, v.FieldByIndex(field.Index))
		} else if !misspelt && slices.Contains(strings.Split(field.Tag.Get("jsonschema"), ","), "required") {
			d.Fail(n, "%s needs a value for %q", what, key)
		}
	}
}

func keyOf(field reflect.StructField) string { return field.Tag.Get("yaml") }

// decodeList adds to what an earlier YAML document of the file has given.
func (d *Document) decodeList(n *yaml.Node, what string, v reflect.Value) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	first := v.Len()
	v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, first+len(items)), v).Slice(0, first+len(items)))
	for i, item := range items {
		d.decode(item, "an entry of "+what, v.Index(first+i))
	}
}

func (d *Document) decodeAny(n *yaml.Node, what string, v reflect.Value) {
	var value any
	switch n.Kind {
	case yaml.MappingNode:
		var object map[string]any
		d.Decode(n, what, &object)
		value = object
	case yaml.SequenceNode:
		var list []any
		d.Decode(n, what, &list)
		value = list
	default:
		if n.Tag == "!!str" || n.Tag == "!!timestamp" || n.Decode(&value) != nil {
			value = n.Value
		}
	}
	if value != nil {
		v.Set(reflect.ValueOf(value))
	}
}

func setScalar(v reflect.Value, text string) error {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		value, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
		v.SetBool(value)
		if !known {
			return errors.New("must be true or false")
		}
	case reflect.Float64:
		value, err := strconv.ParseFloat(text, 64)
		v.SetFloat(value)
		if err != nil || !(value >= 0 && value <= math.MaxInt32) {
			return errors.New("must be a number from 0 to two billion")
		}
	default:
		value, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || v.OverflowInt(value) || value < 0 && v.Type() != reflect.TypeFor[Code]() {
			return errors.New("must be a whole number, 0 or more")
		}
		v.SetInt(value)
	}
	return nil
}

// A Code is a whole number that may be negative.
type Code int

// A Duration is written as in rules: 250ms, 90s, 1h30m or 2d.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil {
		var days model.Duration
		days, err = model.ParseDuration(string(text))
		value = time.Duration(days)
	}
	*d = Duration(value)
	if err != nil || value < 0 {
		return fmt.Errorf("%.40q is not a time; write one with its unit, such as 30s, 5m or 1h30m", text)
	}
	return nil
}

const maxPattern = 4096 // bytes

// A Pattern is a regular expression that must match the whole of a name.
type Pattern struct {
	source string
	re     *regexp.Regexp
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) error {
	if len(text) > maxPattern {
		return fmt.Errorf("the pattern is longer than %d bytes; split it", maxPattern)
	}
	_, err := regexp.Compile(string(text)) // alone first, since "a)|(b" would escape the anchors
	if err == nil {
		p.source = string(text)
		p.re, err = regexp.Compile(`^(?s:` + p.source + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`%w; a pattern is a regular expression, such as "order-.*"`, err)
	}
	return nil
}

// Regexp is nil for a pattern that was not given.
func (p Pattern) Regexp() *regexp.Regexp { return p.re }

func (p Pattern) String() string { return p.source }

// AnyOf matches what any of the patterns does. It is nil if there are none.
func AnyOf(patterns []Pattern) *regexp.Regexp {
	var sources []string
	for _, p := range patterns {
		if p.re != nil {
			sources = append(sources, p.re.String())
		}
	}
	if len(sources) == 0 {
		return nil
	}
	return regexp.MustCompile(strings.Join(sources, "|"))
}
