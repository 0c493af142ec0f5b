//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v4"
)

var (
	schemaRef   = regexp.MustCompile(`"#/(definitions|components/schemas)/`)
	operationID = regexp.MustCompile(`"operationId":"`)
)

// printScaled writes ten copies of a document's paths and schemas, which share
// nothing, as one document in the same format.
func printScaled(file string) error {
	text, err := os.ReadFile(file) //nolint:gosec // the user names it
	if err != nil {
		return err
	}
	var doc map[string]any
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return err
	}
	text, err = json.Marshal(doc)
	if err != nil {
		return err
	}
	sections := func(doc map[string]any) [3]map[string]any {
		object := func(value any) map[string]any { m, _ := value.(map[string]any); return m }
		return [...]map[string]any{object(doc["paths"]), object(doc["definitions"]), object(object(doc["components"])["schemas"])}
	}
	for n := 1; n < 10; n++ {
		prefix := fmt.Sprintf("c%d_", n)
		var copied map[string]any
		renamed := operationID.ReplaceAll(schemaRef.ReplaceAll(text, []byte("${0}"+prefix)), []byte("${0}"+prefix))
		if err := json.Unmarshal(renamed, &copied); err != nil {
			return err
		}
		for i, section := range sections(copied) {
			for key, value := range section {
				key = prefix + key
				if i == 0 {
					key = "/" + key
				}
				sections(doc)[i][key] = value
			}
		}
	}
	if filepath.Ext(file) == ".json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(doc)
	}
	encoder := yaml.NewEncoder(os.Stdout)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	return encoder.Close()
}
