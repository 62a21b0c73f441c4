package main

import (
	"encoding"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/invopop/jsonschema"

	"lagwatch/internal/config"
	"lagwatch/rules"
	"lagwatch/rules/ruletest"
)

var schemas = map[string]any{"config": config.File{}, "rules": rules.FileSchema(), "team": config.Team{}, "tests": ruletest.File{}}

// schemaText works a schema out from the code. The binary has only the published result.
func schemaText(t *testing.T, kind string) string {
	text, err := json.MarshalIndent(schemaOf(kind), "", "  ")
	must(t, err)
	return string(text) + "\n"
}

func schemaOf(kind string) *jsonschema.Schema {
	reflector := &jsonschema.Reflector{
		FieldNameTag:               "yaml",
		RequiredFromJSONSchemaTags: true,
		DoNotReference:             true,
		Anonymous:                  true,
		Mapper:                     lenientSchema,
	}
	schema := reflector.Reflect(schemas[kind])
	schema.Title = "lagwatch " + kind
	if kind == "team" {
		ruleList, _ := schemaOf("rules").Properties.Get("rules")
		schema.Properties.Set("rules", ruleList)
	}
	return schema
}

// lenientSchema describes the types that lagwatch reads from more kinds of YAML than their Go type suggests.
// It returns nil for all others.
func lenientSchema(t reflect.Type) *jsonschema.Schema {
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t == reflect.TypeFor[map[string]string]():
		scalar := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
		return &jsonschema.Schema{Type: "object", AdditionalProperties: scalar}
	case t == reflect.TypeFor[[]string]():
		return oneOrList("string")
	case t == reflect.TypeFor[[]int]():
		return oneOrList("integer")
	default:
		return nil
	}
}

func oneOrList(itemType string) *jsonschema.Schema {
	item := &jsonschema.Schema{Type: itemType}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item}, item}}
}
