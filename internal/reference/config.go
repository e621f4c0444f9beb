package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
)

// tables are the types that have a table of their own. The keys of any other follow the key that holds it.
var tables = []reflect.Type{
	reflect.TypeFor[config.Config](), reflect.TypeFor[config.Actor](), reflect.TypeFor[plan.Step](), reflect.TypeFor[plan.Target](),
}

// keys returns the table of the named type.
func (s *source) keys(typeName string) ([]row, error) {
	at := slices.IndexFunc(tables, func(t reflect.Type) bool { return t.Name() == typeName })
	if at < 0 {
		return nil, fmt.Errorf("the type %s has no table", typeName)
	}
	return s.keysBelow("", tables[at])
}

func (s *source) keysBelow(prefix string, t reflect.Type) ([]row, error) {
	var rows []row
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		declared, err := s.packageOf(t)
		if err != nil {
			return nil, err
		}
		described, err := declared[t.Name()+"."+field.Name].describe()
		if err != nil {
			return nil, fmt.Errorf("the key %s of %s: %w", key, t, err)
		}
		rows = append(rows, row{"`" + prefix + key + "`", described.summary})

		inner, innerPrefix := field.Type, prefix+key+"."
		if inner.Kind() == reflect.Map {
			innerPrefix += "*."
		}
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}
		if inner.Kind() != reflect.Struct || slices.Contains(tables, inner) {
			continue
		}
		below, err := s.keysBelow(innerPrefix, inner)
		if err != nil {
			return nil, err
		}
		rows = append(rows, below...)
	}
	return rows, nil
}

// variables lists the constants that are declared with [config.Namespace]. One with no comment shares the row before it.
func (s *source) variables() ([]row, error) {
	declared, err := s.packageOf(reflect.TypeFor[config.Config]())
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, name := range declared["Namespace"].group {
		constant := declared[name]
		use := "`${" + declared.text(constant.value) + "}`"
		if constant.doc == nil && len(rows) > 0 {
			rows[len(rows)-1].Name += ", " + use
			continue
		}
		described, err := constant.describe()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{use, described.summary})
	}
	return rows, nil
}
