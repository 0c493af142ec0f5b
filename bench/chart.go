package main

import (
	"fmt"
	"html"
)

// drawChart draws, for each charted scenario, our CPU as a share of the best peer's.
func drawChart(results []result) []byte {
	const left, width, row = 250, 380, 44
	var body []byte
	y := 44
	for _, r := range results {
		best := r.bestPeer()
		if !r.charted || best < 0 {
			continue
		}
		ours := r.figures[0].cpu
		theirs := r.figures[best].cpu
		scale := width / max(ours, theirs)
		body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+20, html.EscapeString(r.name))
		bar := func(y int, colour string, cpu float64, label string) {
			body = fmt.Appendf(body, `<rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
				left, y, cpu*scale, colour, left+cpu*scale+6, y+12, html.EscapeString(label))
		}
		bar(y, "#1f6feb", ours, fmt.Sprintf("%.0f µs, %.1f× less", ours, r.figures[best].ratio))
		bar(y+17, "#afb8c1", theirs, fmt.Sprintf("%.0f µs, %s", theirs, r.servers[best].name))
		y += row
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 %d" font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="24" font-size="14" font-weight="bold">Server CPU per request: mcpmount (blue) and the cheapest Go peer (grey)</text>
%s</svg>
`, y+4, body)
}
