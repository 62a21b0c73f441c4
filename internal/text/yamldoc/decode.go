package yamldoc

import (
	"cmp"
	"encoding"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode fills a struct from a node, by the fields' yaml tags. A field that is tagged jsonschema:"required" must
// be given. Numbers cannot be negative, except for a [Code]. Where a list is expected, a single value counts as a
// list of one. what names the node in errors.
func (d *Document) Decode(n *yaml.Node, what string, into any) {
	d.decode(n, what, reflect.ValueOf(into).Elem())
}

// Of takes a pointer to a value that Decode has filled, and returns where that value was in the file. For any
// other pointer it returns the file as a whole.
func (d *Document) Of(address any) Position {
	return cmp.Or(d.positions[address], Position{File: d.Name})
}

func (d *Document) decode(n *yaml.Node, what string, v reflect.Value) {
	n = resolve(n)
	if d.positions == nil {
		d.positions = map[any]Position{}
	}
	d.positions[v.Addr().Interface()] = d.At(n)

	if unmarshaler, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		d.decodeText(n, what, unmarshaler)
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
		d.decodeMap(n, what, v)
	case reflect.Interface:
		d.decodeAny(n, what, v)
	default:
		d.decodeScalar(n, what, v)
	}
}

func (d *Document) decodeText(n *yaml.Node, what string, into encoding.TextUnmarshaler) {
	text, ok := d.Scalar(n, what)
	p, isPattern := into.(*Pattern)
	if !ok || (isPattern && !d.MayCompile()) {
		return
	}
	if err := into.UnmarshalText([]byte(text)); err != nil {
		d.Fail(n, "%s: %v", what, err)
	}
	if isPattern {
		d.SpendOnPatterns(n, p.cost)
	}
}

func (d *Document) decodeScalar(n *yaml.Node, what string, v reflect.Value) {
	text, ok := d.Scalar(n, what)
	if !ok || IsNull(n) {
		return
	}
	if err := setScalar(v, text); err != nil {
		d.Fail(n, "%s %v", what, err)
	}
}

func (d *Document) decodeMap(n *yaml.Node, what string, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.Entries(n, what) {
		d.hideLine(e.Value.Line)
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(e.Key, what, key)
		d.decode(e.Value, what, value)
		v.SetMapIndex(key, value)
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
	misspelt := d.Mistakes() > before // a misspelt required key should be one mistake, not also a missing key

	for field := range v.Type().Fields() {
		if key := keyOf(field); field.IsExported() && given[key] != nil {
			d.decode(given[key], key, v.FieldByIndex(field.Index))
		} else if isRequired(field) && !misspelt {
			d.Fail(n, "%s needs a value for %q", what, key)
		}
	}
}

func keyOf(field reflect.StructField) string { return field.Tag.Get("yaml") }

func isRequired(field reflect.StructField) bool {
	return slices.Contains(strings.Split(field.Tag.Get("jsonschema"), ","), "required")
}

// decodeList appends to the list, which may already hold items from an earlier YAML document in the same file.
func (d *Document) decodeList(n *yaml.Node, what string, v reflect.Value) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}

	// Give the list its final length first. Positions are kept by address, so the items must not move.
	first := v.Len()
	grown := reflect.MakeSlice(v.Type(), first+len(items), first+len(items))
	reflect.Copy(grown, v)
	v.Set(grown)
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

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func setScalar(v reflect.Value, text string) error {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		value, known := booleans[strings.ToLower(text)]
		v.SetBool(value)
		if !known {
			return errors.New("must be true or false")
		}
	case reflect.Float64:
		value, err := strconv.ParseFloat(text, 64)
		v.SetFloat(value)
		inRange := value >= 0 && value <= math.MaxInt32 // false for NaN
		if err != nil || !inRange {
			return errors.New("must be a number from 0 to two billion")
		}
	default:
		value, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		wronglyNegative := value < 0 && v.Type() != reflect.TypeFor[Code]()
		if err != nil || v.OverflowInt(value) || wronglyNegative {
			return errors.New("must be a whole number, 0 or more")
		}
		v.SetInt(value)
	}
	return nil
}
