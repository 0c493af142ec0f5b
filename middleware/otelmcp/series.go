package otelmcp

import (
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/middleware/internal/outcome"
)

const maxSeries = 1 << 14

// knownSeries builds each series' attributes once. It keeps out of metrics the
// names that clients make up, and all URIs, of which there is no end.
type knownSeries struct {
	mu     sync.RWMutex
	served map[string]bool // names that a handler has answered to
	sets   map[series][]metric.RecordOption
}

func (k *knownSeries) options(s series) []metric.RecordOption {
	// A refusal can come before anything has looked the name up.
	served := s.outcome == outcome.OK || s.outcome == outcome.ToolError || s.outcome == outcome.InputRequired
	k.mu.RLock()
	if s.kind == target.Resource || (!served && !k.served[s.name]) {
		s.name = ""
	}
	options := k.sets[s]
	k.mu.RUnlock()
	if options != nil {
		return options
	}

	options = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(append(s.attributes(), s.ending()...)...))}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sets == nil || len(k.sets) >= maxSeries {
		k.served = map[string]bool{}
		k.sets = map[series][]metric.RecordOption{}
	}
	k.served[s.name], k.sets[s] = true, options
	return options
}
