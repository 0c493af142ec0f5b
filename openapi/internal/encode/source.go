package encode

import "github.com/mcpmount/mcpmount/openapi/internal/oas"

// Source returns what p was made from, which must not be changed.
func (p *Plan) Source() (*oas.Operation, []Argument) { return p.op, p.arguments }
