package wire

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ListSkills is the method that lists a server's skills.
const ListSkills = "skills/list"

// ListSkillsParams are the parameters of ListSkills, which go-sdk has no type for.
type ListSkillsParams struct {
	mcp.ParamsBase
	Cursor string `json:"cursor,omitempty"`
}

// ListSkillsResult is its result, as the proxy reads it.
type ListSkillsResult struct {
	mcp.ResultBase
	Skills     json.RawMessage `json:"skills"`
	NextCursor string          `json:"nextCursor,omitempty"`
}
