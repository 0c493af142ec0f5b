package wire

// MaxClientTools is how many tools OpenAI and VS Code take in one request.
const MaxClientTools = 128

// The tools that mcpmount lists beside an app's, to question results and to make many calls in one.
const (
	QueryTool = "query_result"
	BatchTool = "batch_call"
)
