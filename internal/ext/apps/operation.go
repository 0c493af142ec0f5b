package apps

// A Document is a pipeline.Source that can describe its tools to the built-in view.
type Document interface {
	// OperationOf returns nil for another source's tool.
	OperationOf(tool string) *Operation

	// LabelsOf returns those of the members of a tool's response, by their paths.
	LabelsOf(tool string) map[string]Label
}

// An Operation is what a document says of one tool.
type Operation struct {
	ID, Summary string
	IsList      bool

	ListedBy string // the tool that lists what this one gets, or ""
	Opens    *Link  // to the tool that gets one of what this one lists, or nil
}

// A Link says how to get one row of a list.
type Link struct {
	Tool string `json:"tool"`

	// Argument takes the row's key. That is the first of Fields that the row has,
	// or else what follows Collection in the row's own URL.
	Argument   string   `json:"argument"`
	Fields     []string `json:"fields"` // in lower case, without punctuation
	Collection string   `json:"collection"`

	Inherited map[string]string `json:"inherited"` // its other arguments, and the list's that give them
}

// A Label is what a schema calls a member.
type Label struct {
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
}
