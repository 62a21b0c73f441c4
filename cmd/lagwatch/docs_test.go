package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func TestTheExamplesAreRight(t *testing.T) {
	for _, args := range [][]string{{"test", "../../docs/examples"}, {"check", "../../docs/examples", "../../docs/examples/receivers"}} {
		if out, err := lagwatch(args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", args, err, out)
		}
	}
}

func TestThePublishedSchemasAreTheCodesAndFitTheExamples(t *testing.T) {
	for kind, patterns := range map[string][]string{
		"config": {"docs/examples/*.yaml", "docs/examples/receivers/*"},
		"rules":  {"docs/examples/cookbook/cookbook.yaml", "rules.d/*[^t].yaml"},
		"tests":  {"docs/examples/cookbook/*_test.yaml", "rules.d/*_test.yaml"},
		"team":   nil, // its examples are in the pages
	} {
		path, text := "../../docs/schemas/"+kind+".json", schemaText(t, kind)
		if *update {
			writeFile(t, path, text)
		} else if output(t, lagwatch("schema", kind)) != text {
			t.Errorf("%s differs from the code; run this test with -update", path)
		}
		schema, err := validator.NewCompiler().Compile(path)
		must(t, err)
		if schema.Validate(map[string]any{"typo": 1}) == nil {
			t.Errorf("the schema of %s allows any key", kind)
		}
		for _, pattern := range patterns {
			files, _ := filepath.Glob("../../" + pattern)
			for _, file := range files {
				var value any
				data, _ := os.ReadFile(file)
				must(t, yaml.Unmarshal(data, &value))
				data, _ = json.Marshal(value)
				value, _ = validator.UnmarshalJSON(bytes.NewReader(data))
				if err := schema.Validate(value); err != nil {
					t.Errorf("%s: %s", file, strings.TrimSpace(err.Error()))
				}
			}
		}
	}
}
