package jobphase

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

var bodies = map[Phase][]string{
	Running: {
		`{"state":"PROGRESS"}`, `{"task_status":"RETRY"}`, `{"export_status":"started"}`, `{"runtimeStatus":"Running"}`, `"queued"`,
		`{"data":{"type":"jobs","attributes":{"status":"Pending request, waiting for a worker"}}}`,
		`{"job":{"status":"running"}}`, `{"job_status":{"status":"working"}}`, `{"status":{"state":"RUNNING"}}`,
		`{"status":"success","data":{"state":"running"}}`, `{"status":200,"data":{"state":"running"}}`,
		`{"properties":{"provisioningState":"Creating"}}`, `{"status":"CREATE_IN_PROGRESS"}`, `{"status":"exporting rows"}`,
		`{"status":"step2","progress":40}`, `{"percentComplete":0}`, `{"completed":false}`, `{"done":false}`,
		`{"name":"projects/1/operations/7","metadata":{}}`,
	},
	Succeeded: {
		`{"state":"SUCCESS","result":{"state":"pending"}}`, `{"status":"done","data":{"status":"pending"}}`, `{"status":"success","data":{"rows":3}}`,
		`{"status":"PartiallySucceeded"}`, `{"status":"completed_with_errors"}`, `{"status":"finished","progress":0}`,
		`{"name":"operations/7","done":true,"response":{}}`, `{"done":true,"error":null}`,
	},
	Failed:    {`{"state":"FAILURE"}`, `{"data":{"status":"EXPORT_FAILED"}}`, `{"done":true,"error":{"code":3}}`, `{"status":"timed_out"}`},
	Cancelled: {`{"state":"REVOKED"}`, `{"status":"Canceled"}`},
	Unknown:   {`{"state":"shipped"}`, `{"status":"warning"}`, `{"status":"✓"}`},
	Untold: {
		`{}`, `[{"status":"running"}]`, `3`, `"a report"`, `{"status":""}`, `{"progress":100}`, `{"progress":1}`, `{"percentage":12}`,
		`{"order":{"status":"pending"}}`, `{"payment_status":"pending"}`, `{"data":[{"status":"running"}]}`,
	},
}

func TestOfJSON(t *testing.T) {
	for want, all := range bodies {
		for _, body := range all {
			if got := OfJSON([]byte(body)).Phase; got != want {
				t.Errorf("%s: got phase %d, want %d", body, got, want)
			}
		}
	}
}

func TestOfText(t *testing.T) {
	for text, want := range map[string]Phase{"running\n": Running, "FAILED": Failed, "": Untold, "pending,done\n1,2": Untold, "Greeting": Untold} {
		if got := OfText([]byte(text)).Phase; got != want {
			t.Errorf("%q: got phase %d, want %d", text, got, want)
		}
	}
}

func TestOrderAndSpacingDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for want, all := range bodies {
		for _, body := range all {
			var object map[string]json.RawMessage
			if json.Unmarshal([]byte(body), &object) != nil {
				continue
			}
			object[string(rune('a'+random.IntN(26)))+"_id"] = json.RawMessage(`"running"`)
			sorted, _ := json.MarshalIndent(object, "", "\t")
			if got := OfJSON(sorted).Phase; got != want {
				t.Errorf("%s: got phase %d, want %d", sorted, got, want)
			}
		}
	}
}
