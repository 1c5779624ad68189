package verdict

import (
	"reflect"
	"strings"
	"testing"
)

func TestAmountsAreReadAsWritten(t *testing.T) {
	for text, want := range map[string]string{" 20 % ": "1/5", "1_000": "1000", "010": "10", "-.5": "-1/2", "1e3": "1000", "1,5": "", "1/2": "", "0x10": "", "": ""} {
		var amount Amount
		if err := amount.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && amount.Rat().RatString() != want {
			t.Errorf("%q was read as %v, with the error %v", text, amount.Rat(), err)
		}
	}
}

func TestMapTextReachesAllTextAndLeavesTheOriginal(t *testing.T) {
	fill := func(text string) Result {
		return Result{
			Observed: text, Expected: text, Message: text, Next: text, Details: []string{text}, Examples: []string{text},
			Sample: &Sample{Rows: [][]*string{{&text, nil}}},
		}
	}
	original := fill("a")
	if got := original.MapText(strings.ToUpper); !reflect.DeepEqual(got, fill("A")) || !reflect.DeepEqual(original, fill("a")) {
		t.Errorf("%+v became %+v", original, got)
	}
}
