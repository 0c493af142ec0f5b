package skill_test

import (
	"fmt"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/skill"
)

func ExampleMount() {
	files := fstest.MapFS{ // in an app, an embed.FS or os.DirFS
		"refunds/SKILL.md": {Data: []byte("---\nname: refund\ndescription: Refund an order.\n---\nFind the order first.\n")},
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	err := skill.Mount(srv, files)
	fmt.Println(err)
	// Output: skill: refunds: the skill is named "refund", and its folder must have the same name
}
