package web

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// openAPI forbids the fields that the file does not name, which its readers should allow.
func openAPI(t *testing.T) (paths map[string]any, compiler *jsonschema.Compiler) {
	var doc map[string]any
	data, err := os.ReadFile("../../../docs/openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &doc)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range doc["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false
	}
	compiler = jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("openapi", doc); err != nil {
		t.Fatal(err)
	}
	return doc["paths"].(map[string]any), compiler
}

func TestTheAPIIsAsDescribed(t *testing.T) {
	paths, compiler := openAPI(t)
	s := newSite(t).loaded()
	const newSilence = ` {"matchers":["group=stuck"],"for":"1h","author":"a","reason":"r"}`
	if len(paths) != len(s.routes()) {
		t.Errorf("%d routes are described, of %d", len(paths), len(s.routes()))
	}
	for pattern, methods := range s.routes() {
		path := strings.ReplaceAll(pattern, "...", "")
		if described, _ := paths[path].(map[string]any); len(described) != len(methods) {
			t.Errorf("%s has %d methods described, of %d", path, len(described), len(methods))
		}
		if slices.Contains(needIncident, path) || slices.Contains(needAcceptance, path) { // other tests hold these to their schemas
			continue
		}
		for method := range methods {
			var added SilenceBody
			_ = json.Unmarshal([]byte(s.expect("POST /api/v1/silences"+newSilence, 200)), &added)
			target := strings.NewReplacer("{group}", "stuck", "{id}", added.Silence.ID).Replace(path)
			checkSchema(t, compiler, method, path, s.expect(method+" "+target+"?expr=lag>1&matcher=group=stuck&troubles=all"+newSilence, 200))
		}
	}
}

func checkSchema(t *testing.T, compiler *jsonschema.Compiler, method, path, answer string) {
	t.Helper()
	operation := "openapi#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + strings.ToLower(method)
	schema, err := compiler.Compile(operation + "/responses/200/content/application~1json/schema")
	must(t, err)
	body, _ := jsonschema.UnmarshalJSON(strings.NewReader(answer))
	if err := schema.Validate(body); err != nil {
		t.Errorf("%s %s: %v", method, path, err)
	}
}
