package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"text/template"
)

// templateComparisons replace those of text/template, which refuse to compare a float with a whole number, as in
// {{ if gt .lag 100 }}.
var templateComparisons = template.FuncMap{
	"lt": ordering(func(a, b float64) bool { return a < b }),
	"le": ordering(func(a, b float64) bool { return a <= b }),
	"gt": ordering(func(a, b float64) bool { return a > b }),
	"ge": ordering(func(a, b float64) bool { return a >= b }),
	"eq": func(a reflect.Value, others ...reflect.Value) bool {
		return slices.ContainsFunc(others, func(b reflect.Value) bool { return floatOrText(a) == floatOrText(b) })
	},
	"ne": func(a, b reflect.Value) bool { return floatOrText(a) != floatOrText(b) },
}

// floatOrText returns a number of any type as a float64, and any other value as a string.
func floatOrText(v reflect.Value) any {
	switch {
	case v.Kind() == reflect.Interface:
		return floatOrText(v.Elem())
	case v.CanFloat():
		return v.Float()
	case v.CanInt():
		return float64(v.Int())
	default:
		return fmt.Sprint(v)
	}
}

func ordering(compare func(a, b float64) bool) func(a, b reflect.Value) (bool, error) {
	return func(a, b reflect.Value) (bool, error) {
		x, xIsNumber := floatOrText(a).(float64)
		y, yIsNumber := floatOrText(b).(float64)
		if !xIsNumber || !yIsNumber {
			return false, errors.New("it takes two numbers")
		}
		return compare(x, y), nil
	}
}
