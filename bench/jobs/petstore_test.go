//go:build interop

package jobs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

type pet struct {
	ID                    int
	Name, Species, Status string
}

type pets struct{ Pets []pet }

// petstore is examples/petstore with 90 pets.
func petstore(t *testing.T) app {
	t.Helper()
	binary := testkit.Build(t, "examples/petstore")
	document := testkit.Must(testkit.Must(openapi3.NewLoader().LoadFromFile("../../examples/petstore/openapi.yaml")).MarshalJSON())
	return app{"Petstore", func(t *testing.T) ([]job, string, remoteAPI) {
		t.Helper()
		address := testkit.FreeAddress(t)
		testkit.Start(t, address, binary, "-listen", address)
		base := "http://" + address
		for i := range 87 {
			species := []string{"cat", "dog", "cat", "rabbit", "dog", "bird", "cat"}[i%7]
			status := []string{"available", "available", "sold", "available", "reserved", "available"}[i%6]
			send(http.MethodPost, base+"/pets", fmt.Sprintf(`{"name":"Pet %d","species":%q,"status":%q,"note":"Vaccinated, and used to a garden."}`, i, species, status))
		}
		return petJobs(base), base + "/mcp", remoteAPI{document: document, baseURL: base}
	}}
}

func petJobs(base string) []job {
	stored := func(query string) []pet {
		return decode[pets](send(http.MethodGet, base+"/pets?limit=100&"+query, "")).Pets
	}
	bySpecies := func(all []pet) string {
		counts := map[string]int{}
		for _, p := range all {
			counts[p.Species]++
		}
		return fmt.Sprint(counts)
	}
	kittens := []string{"Ash", "Birch", "Cedar", "Elm", "Fir"}
	return []job{{
		name: "Count by species",
		ask:  "How many available pets of each species are there?",
		want: bySpecies(stored("status=available")),
		fitted: func(s *script) string {
			return fmt.Sprint(groupsOf(s.call("query_result", `{"tool":"listPets","arguments":{"status":"available","limit":100},"group":"species"}`)))
		},
		plain: func(s *script) string {
			return bySpecies(decode[pets](s.call("listPets", `{"status":"available","limit":100}`)).Pets)
		},
	}, {
		name:  "Sell 15 reserved pets",
		ask:   "Mark every reserved pet as sold.",
		want:  fmt.Sprint(0, len(stored("status=reserved"))+len(stored("status=sold"))),
		state: func() string { return fmt.Sprint(len(stored("status=reserved")), len(stored("status=sold"))) },
		fitted: func(s *script) string {
			var ids []int
			for _, p := range dataOf[pets](s.call("query_result", `{"tool":"listPets","arguments":{"status":"reserved","limit":100},"fields":"id"}`)).Pets {
				ids = append(ids, p.ID)
			}
			return s.call("batch_call", `{"tool":"updatePet","arguments":{"body":{"status":"sold"}},"each":%s}`, each(`{"id":%d}`, ids))
		},
		plain: func(s *script) string {
			for _, p := range decode[pets](s.call("listPets", `{"status":"reserved","limit":100}`)).Pets {
				s.call("updatePet", `{"id":%d,"body":{"status":"sold"}}`, p.ID)
			}
			return ""
		},
	}, {
		name: "Add 5 cats",
		ask:  "Add five cats: " + strings.Join(kittens, ", ") + ".",
		want: fmt.Sprint(kittens),
		state: func() string {
			var names []string
			for _, p := range stored("species=cat") {
				if p.ID > 90 {
					names = append(names, p.Name)
				}
			}
			return fmt.Sprint(names)
		},
		fitted: func(s *script) string {
			return s.call("batch_call", `{"tool":"createPet","arguments":{"body":{"species":"cat"}},"each":%s}`, each(`{"body":{"name":%q}}`, kittens))
		},
		plain: func(s *script) string {
			for _, name := range kittens {
				s.call("createPet", `{"body":{"name":%q,"species":"cat"}}`, name)
			}
			return ""
		},
	}}
}
