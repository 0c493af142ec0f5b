package wire

// MaxClientTools is how many tools OpenAI and VS Code take in one request.
const MaxClientTools = 128

// The tools that mcpmount lists beside an app's, to question results and to make many calls in one.
const (
	QueryTool = "query_result"
	BatchTool = "batch_call"
)

// ProxyName is the name by which package proxy introduces itself to an upstream.
const ProxyName = "mcpmount-proxy"
