package fabric

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
)

func TestEveryKindDeclaresEveryTrait(t *testing.T) {
	source, err := os.ReadFile("kinds.go")
	if err != nil {
		t.Fatal(err)
	}
	var constants []IncidentKind
	for _, match := range regexp.MustCompile(`IncidentKind = "(\w+)"`).FindAllSubmatch(source, -1) {
		constants = append(constants, IncidentKind(match[1]))
	}
	if !slices.Equal(constants, IncidentKinds()) {
		t.Fatalf("the constants are %v, and the declarations %v", constants, IncidentKinds())
	}
	for _, kind := range constants {
		traits := kind.Traits()
		for field, value := range reflect.ValueOf(traits).Fields() {
			if value.IsZero() && field.Name != "Includes" {
				t.Errorf("%s does not declare its %s", kind, field.Name)
			}
		}
		if traits.Includes != "" && traits.Includes.Traits().Family != traits.Family {
			t.Errorf("%s includes %s, which is of another family", kind, traits.Includes)
		}
	}
}
