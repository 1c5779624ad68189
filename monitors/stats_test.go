package monitors

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestStatsSurviveJSON(t *testing.T) {
	var got Stats
	encoded, err := json.Marshal(healthy(nil))
	if err != nil || json.Unmarshal(encoded, &got) != nil || !reflect.DeepEqual(got, healthy(nil)) {
		t.Errorf("%v: %s became %+v", err, encoded, got)
	}
}
