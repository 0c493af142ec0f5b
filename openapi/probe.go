package openapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

type probeRef = probe.Ref

// probeOperations describes the listed tools to a check before launch.
func (s *settings) probeOperations() (operations []probe.Operation) {
	current := s.mounted.Load()
	exporter := &schema.Exporter{NullAnywhere: current.swagger}
	for _, t := range current.tools {
		op := t.inputs.op
		described := probe.Operation{Tool: t.listed.Name, Method: op.Method, Path: op.Key, Skip: t.whyNotProbed()}
		success := op.ResponseSchema(http.StatusOK)
		described.WantsJSON = oas.IsJSON(op.Accept) && success.Types() != schema.String && (success != nil || !strings.Contains(op.Accept, "*/*"))
		described.Schema = func(status int) *probe.Schema {
			if declared := op.ResponseSchema(status); declared != nil {
				return exporter.Export(declared)
			}
			return nil
		}
		for _, response := range op.Responses {
			described.Statuses = append(described.Statuses, response.Status)
		}
		for _, a := range t.inputs.arguments {
			if a.Hidden {
				continue
			}
			argument := probe.Argument{Name: a.Name, Parameter: a.Name, Required: a.Required, Fits: func(value []byte) bool {
				_, fault := a.Schema.Check(value, schema.Forgiving|schema.AsWritten)
				return fault == nil
			}}
			argument.Sample, argument.Sure = a.Schema.Sample()
			if a.Param != nil {
				argument.Parameter = a.Param.Name
				argument.InPath = a.Param.In == oas.InPath
			}
			described.Arguments = append(described.Arguments, argument)
		}
		operations = append(operations, described)
	}
	return operations
}

// whyNotProbed returns why a check must not call t, or "".
func (t *tool) whyNotProbed() string {
	switch method := t.inputs.op.Method; {
	case (method != http.MethodGet && method != http.MethodHead) || !t.listed.Annotations.ReadOnlyHint:
		return "it is not marked read-only"
	case t.sensitive && !t.inputs.op.ResponseSchema(http.StatusOK).Items().HasProperties(): // a list of records issues nothing
		return "it is sensitive, and might end the session"
	case t.confirm:
		return "it needs a person's approval"
	}
	return ""
}

// probed is exchange for a call that a check watches.
func (t *tool) probed(ctx context.Context, p *probe.Probe, inv *inflight.Invocation, outer http.Header, arguments []byte) (*send.Response, error) {
	if why := t.whyNotProbed(); why != "" {
		return nil, send.NotSent("This is a check, and " + why)
	}
	limited, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	resp, err := t.exchange(limited, inv, outer, arguments, "")
	seen := &probe.Response{TimedOut: limited.Err() != nil && (resp == nil || resp.Cut != "")}
	seen.Invalid = errors.As(err, new(encode.Invalid))
	if resp != nil {
		body := readPayload(resp)
		seen.Status = resp.Status
		seen.MediaType = body.mediaType
		seen.Body = body.data
		seen.IsJSON = body.isJSON
		seen.Size = resp.Size
		seen.Cut = resp.Cut != ""
	}
	p.Record(seen)
	return resp, err
}
