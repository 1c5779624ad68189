package verdict

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/crawlgate/crawlgate/internal/baseline"
	"github.com/crawlgate/crawlgate/internal/figure"
)

// Amount is a limit as a person writes it: 1000, 0.5 or 20%. It is exact, so
// a count that is just at its limit holds.
type Amount string

var amountPattern = regexp.MustCompile(`^[-+]?(\d+(_\d{3})*(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})? ?%?$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) error {
	amount := Amount(strings.TrimSpace(string(text)))
	if err := amount.Check(); err != nil {
		return err
	}
	*a = amount
	return nil
}

// Check returns an error if the amount is malformed.
func (a Amount) Check() error {
	if a.Rat() == nil {
		return fmt.Errorf("%q is not a number such as 1000 or 0.5, or a percentage such as 20%%", a)
	}
	return nil
}

// IsPercent reports whether the amount is a percentage.
func (a Amount) IsPercent() bool { return strings.HasSuffix(string(a), "%") }

// Rat returns the amount, with 20% as 1/5, or nil if it is empty or malformed.
func (a Amount) Rat() *big.Rat {
	if !amountPattern.MatchString(string(a)) {
		return nil
	}
	number, _ := new(big.Rat).SetString(strings.ReplaceAll(strings.TrimRight(string(a), " %"), "_", ""))
	if a.IsPercent() {
		number.Quo(number, big.NewRat(100, 1))
	}
	return number
}

// Float returns the float nearest to a valid amount.
func (a Amount) Float() float64 { return baseline.Float(a.Rat()) }

// Of returns that percentage of whole, or the amount itself if it is none.
func (a Amount) Of(whole *big.Rat) *big.Rat {
	if a.IsPercent() {
		return new(big.Rat).Mul(a.Rat(), whole)
	}
	return a.Rat()
}

// IsShare reports whether a limit that may be a count or a share, such as 5 or 0.05, is the latter.
func (a Amount) IsShare() bool { return a.IsPercent() || !a.Rat().IsInt() }

// Show writes a share as it was given, and a count with its commas.
func (a Amount) Show() string {
	if a.IsShare() {
		return string(a)
	}
	return figure.Number(a.Float())
}
