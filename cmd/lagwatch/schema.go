package main

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"
	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/rules"
	"lagwatch/rules/ruletest"
)

var schemas = map[string]any{"config": config.File{}, "rules": rules.FileSchema(), "team": config.Team{}, "tests": ruletest.File{}}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema (config | rules | team | tests)",
		Short:     "Print a file's JSON Schema, for an editor",
		Example:   "  lagwatch schema rules > rules.schema.json",
		ValidArgs: slices.Sorted(maps.Keys(schemas)),
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(schemaOf(args[0]))
		},
	}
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
