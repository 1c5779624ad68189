package locale

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"de", "pt-BR", "de_CH.UTF-8", "en-GB", "ca", "cz", "no, en"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		hasComma := WritesDecimalComma(name) // any page may declare any name
		parsed, err := Parse(name)
		if err != nil {
			return
		}
		if parsed.Months != nil && len(parsed.Months) != 12 || slices.Contains(slices.Concat(parsed.Months...), "") {
			t.Errorf("%q has the months %q", name, parsed.Months)
		}
		if other, err := Parse(strings.ToUpper(name)); err != nil || other.DecimalComma != hasComma || other.Order != parsed.Order {
			t.Errorf("%q is %+v, and in capitals %+v, %v", name, parsed, other, err)
		}
	})
}
