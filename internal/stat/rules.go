package stat

import "cmp"

// OwnRules are the rules in a DropReason that are crawlgate's own, with what each says of a field.
var OwnRules = map[string]string{
	"required":  "is missing",
	"type":      "does not convert to its type",
	"expr":      "cannot be computed",
	"contract":  "is not declared",
	"total_row": "is a total",
	"page":      "is on a page that was not fetched",
	"file":      "could not be downloaded",
	"size":      "is too large",
}

// DescribeDrop says in words why an item was dropped.
func DescribeDrop(field, rule string) string {
	return field + " " + cmp.Or(OwnRules[rule], "breaks the rule "+rule)
}
