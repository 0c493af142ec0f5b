package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestServeSkills(t *testing.T) {
	folder := t.TempDir()
	testkit.Contains(t, execute(t, "", "serve", "--skills", folder), "1||", "--skills "+folder, "there is no SKILL.md")
	testkit.Contains(t, execute(t, "", "serve", "--skills", filepath.Join(folder, "absent")), "1||", "absent", "no such file")

	text := "---\nname: refunds\ndescription: Refund an order.\n---\nAsk first.\n"
	testkit.Equal(t, "error", os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(text), 0o600), nil)
	url, _ := serving(t, "--skills", folder)
	client := testkit.Wire{URL: url, Version: testkit.Modern}
	testkit.Contains(t, client.Request(t, "skills/list", "").Result(), `"uri":"skill://refunds/SKILL.md"`)
	testkit.Contains(t, client.Request(t, "resources/read", `"uri":"skill://refunds/SKILL.md"`).Result(), "Ask first.")
}
