package export

// A decimal has DecimalDigits digits, DecimalScale of them after the point.
const (
	DecimalDigits = 34
	DecimalScale  = 9
)
