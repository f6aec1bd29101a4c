package source

import "time"

// Config is the token secret, and what the map says. Columns and choices are spelled as in the map.
type Config struct {
	Secret   []byte
	Kinds    []Kind
	Datasets map[string]Dataset
	// Gates has the dataset of each gate that the map declares.
	Gates map[string]string
}

// Kind is a sort of identifier, such as user_id.
type Kind struct {
	Name, Type  string
	CountryCode string
	// Placeholders are canonical values that stand for nobody.
	Placeholders []string
	Parts        []Kind
}

// Dataset says whose a row is, and what is done to it.
type Dataset struct {
	Keys         []Key
	Approved     bool
	OptionalKeys bool
	// SharedRows is delete or remove_element. With anything else, a shared row is refused.
	SharedRows string
	Anonymize  []Replacement
	// Rows are retained until RetainUntil, or for RetainFor from the request's receipt.
	RetainUntil time.Time
	RetainFor   time.Duration
	// PrimaryKey has the columns that a consumer needs to apply a delete event.
	PrimaryKey []string
}

// Key is the column of a kind, or one column for each of its parts.
type Key struct {
	Kind    string
	Columns []string
}

// Replacement anonymizes a column With null, random or constant.
type Replacement struct{ Column, With, Constant string }
