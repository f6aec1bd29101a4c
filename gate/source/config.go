package source

import "time"

// Config is the token secret, and what the map says. Columns and choices are spelled as in the map.
type Config struct {
	Secret   []byte             `json:"secret"`
	Kinds    []Kind             `json:"kinds"`
	Datasets map[string]Dataset `json:"datasets"`
	// Gates has the dataset of each gate that the map declares.
	Gates map[string]string `json:"gates"`
}

// Kind is a sort of identifier, such as user_id.
type Kind struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	CountryCode string `json:"country_code"`
	// Placeholders are canonical values that stand for nobody.
	Placeholders []string `json:"placeholders"`
	Parts        []Kind   `json:"parts"`
}

// Dataset says whose a row is, and what is done to it.
type Dataset struct {
	Keys         []Key `json:"keys"`
	Approved     bool  `json:"approved"`
	OptionalKeys bool  `json:"optional_keys"`
	// SharedRows is delete or remove_element. With anything else, a shared row is refused.
	SharedRows string        `json:"shared_rows"`
	Anonymize  []Replacement `json:"anonymize"`
	// Rows are retained until RetainUntil, or for RetainFor from the request's receipt.
	RetainUntil time.Time     `json:"retain_until"`
	RetainFor   time.Duration `json:"retain_for_nanoseconds"`
	// PrimaryKey has the columns that a consumer needs to apply a delete event.
	PrimaryKey []string `json:"primary_key"`
}

// Key is the column of a kind, or one column for each of its parts.
type Key struct {
	Kind    string   `json:"kind"`
	Columns []string `json:"columns"`
}

// Replacement anonymizes a column With null, random or constant.
type Replacement struct {
	Column   string `json:"column"`
	With     string `json:"with"`
	Constant string `json:"constant"`
}
