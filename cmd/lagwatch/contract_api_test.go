package main

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// goAPI leaves out the names of parameters, which no caller depends on.
func goAPI(t *testing.T) (lines []string) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "lagwatch/...")
	must(t, err)
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			t.Fatal(pkg.Errors)
		} else if pkg.Name == "main" || strings.Contains(pkg.PkgPath, "/internal/") {
			continue
		}
		for _, name := range pkg.Types.Scope().Names() {
			if object := pkg.Types.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describeObject(strings.TrimPrefix(pkg.PkgPath, "lagwatch/")+"."+name, object)...)
			}
		}
	}
	return lines
}

func describeObject(name string, object types.Object) (lines []string) {
	if constant, is := object.(*types.Const); is {
		return []string{fmt.Sprint(name, " ", typeText(object.Type()), " = ", constant.Val().ExactString())}
	} else if _, is := object.(*types.TypeName); !is {
		return []string{name + " " + typeText(object.Type())}
	}
	switch kind := object.Type().Underlying().(type) {
	case *types.Interface: // on one line, since a new method breaks those who implement it
		var methods []string
		for m := range kind.Methods() {
			methods = append(methods, m.Name()+" "+typeText(m.Type()))
		}
		return []string{name + " interface{" + strings.Join(methods, "; ") + "}"}
	case *types.Struct:
		lines = append(lines, name+" struct")
		for field := range kind.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+typeText(field.Type()))
			}
		}
	default:
		lines = append(lines, name+" "+typeText(kind))
	}
	for m := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if m.Obj().Exported() {
			lines = append(lines, name+"."+m.Obj().Name()+" "+typeText(m.Type()))
		}
	}
	return lines
}

func typeText(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var texts []string
		for v := range tuple.Variables() {
			texts = append(texts, typeText(v.Type()))
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	text := "func" + list(signature.Params())
	if signature.Variadic() {
		text += "..."
	}
	if signature.Results().Len() > 0 {
		text += " " + list(signature.Results())
	}
	return text
}
