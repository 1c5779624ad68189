package quality

import "github.com/crawlgate/crawlgate/items"

// Profile describes one table. Its size does not depend on the data: texts are
// cut, personal data is masked, and every number is finite.
type Profile struct {
	Item    string          `json:"item"`
	Rows    int64           `json:"rows"`
	Columns []ColumnProfile `json:"columns"`
	Changes *Changes        `json:"changes,omitempty"` // nil without a key or an earlier load
	Notes   []string        `json:"notes,omitempty"`   // how a user's file was read, where that is not plain
}

// Changes compares a keyed item with the last loaded run.
type Changes struct {
	Since   string `json:"since"`  // that run's id
	Before  int64  `json:"before"` // its rows
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	Changed int64  `json:"changed"`
}

// ColumnProfile describes one column. All its counts are exact.
type ColumnProfile struct {
	Name string     `json:"name"`
	Kind items.Kind `json:"type"`
	List bool       `json:"list,omitempty"`

	Nulls      int64 `json:"nulls"`
	Distinct   int64 `json:"distinct"`   // NULL is not a value
	Duplicates int64 `json:"duplicates"` // rows that repeat an earlier row's value

	// Min and Max are written as in the CSV. They are nil for lists, json and a column without values.
	Min *string `json:"min,omitempty"`
	Max *string `json:"max,omitempty"`

	Numbers *Numbers `json:"numbers,omitempty"` // int, float and decimal
	Lengths *Lengths `json:"lengths,omitempty"` // characters of text, or elements of a list

	// Top holds up to 10 of the commonest values, commonest first. A value that occurs
	// once is listed only where the column has no more than 10 distinct values.
	Top []Frequency `json:"top,omitempty"`
	// Histogram has up to 20 bins of equal width: of the values for numbers, dates
	// and times, and of the lengths where Lengths is set.
	Histogram []Bin `json:"histogram,omitempty"`

	// Note says why a column of a user's file was left as text.
	Note string `json:"note,omitempty"`
}

// Numbers describes a numeric column.
type Numbers struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"` // of a sample; 0 for one value
	P5        float64 `json:"p5"`
	P25       float64 `json:"p25"`
	Median    float64 `json:"median"`
	P75       float64 `json:"p75"`
	P95       float64 `json:"p95"`
	Zeros     int64   `json:"zeros"`
	Negatives int64   `json:"negatives"`
}

// Lengths describes how long a column's texts or lists are.
type Lengths struct {
	Min   int64   `json:"min"`
	Max   int64   `json:"max"`
	Mean  float64 `json:"mean"`
	Empty int64   `json:"empty"` // values of length 0
}

// Frequency is a value and the number of rows that hold it.
type Frequency struct {
	Value   string `json:"value"`
	Count   int64  `json:"count"`
	Altered bool   `json:"altered,omitempty"` // Value was cut or masked
}

// Bin is one bar of a histogram. From and To are labels, ready to print; they
// are equal where the bin holds a single value.
type Bin struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Count int64  `json:"count"`
}
