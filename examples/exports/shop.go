package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount/call"
)

const months = 12

type order struct {
	day     time.Time
	product string
	cents   int
}

// A shop keeps its orders in an archive that is slow to read.
type shop struct {
	pace time.Duration

	mu      sync.Mutex
	lastID  int
	exports map[string]*export
}

// An export is guarded by its shop.
type export struct {
	stop   context.CancelFunc
	months int    // that have been read
	file   []byte // nil until it is done
}

func newShop(pace time.Duration) *shop { return &shop{pace: pace, exports: map[string]*export{}} }

// readMonth returns made-up orders, one of each product.
func (s *shop) readMonth(ctx context.Context, month int) (orders []order, _ error) {
	select {
	case <-time.After(s.pace):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for i, product := range []string{"chair", "lamp", "table"} {
		day := time.Date(2026, time.Month(month), 1+9*i, 0, 0, 0, 0, time.UTC)
		orders = append(orders, order{day, product, 1000 * month * (i + 1)})
	}
	return orders, nil
}

// sumRevenue answers when it is done. Over plain REST, call.Progress does nothing.
func (s *shop) sumRevenue(w http.ResponseWriter, r *http.Request) {
	revenue := map[string]int{}
	for month := 1; month <= months; month++ {
		orders, err := s.readMonth(r.Context(), month)
		if err != nil {
			return
		}
		for _, o := range orders {
			revenue[o.product] += o.cents
		}
		call.Progress(r.Context(), float64(month), months, "adding up months")
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(revenue) // the client may have left
}

// startExport answers at once, and knows nothing of MCP.
func (s *shop) startExport(w http.ResponseWriter, r *http.Request) {
	ctx, stop := context.WithCancel(context.WithoutCancel(r.Context())) //nolint:gosec // deleteExport and write call it
	e := &export{stop: stop}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id := strconv.Itoa(s.lastID)
	s.exports[id] = e
	go s.write(ctx, e, r.URL.Query().Get("product"))
	w.Header().Set("Location", "/exports/"+id)
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusAccepted)
}

func (s *shop) write(ctx context.Context, e *export, product string) {
	defer e.stop()
	rows := [][]string{{"day", "product", "cents"}}
	for month := 1; month <= months; month++ {
		orders, err := s.readMonth(ctx, month)
		if err != nil {
			return
		}
		for _, o := range orders {
			if o.product == product {
				rows = append(rows, []string{o.day.Format(time.DateOnly), o.product, strconv.Itoa(o.cents)})
			}
		}
		s.mu.Lock()
		e.months = month
		s.mu.Unlock()
	}
	var file bytes.Buffer
	_ = csv.NewWriter(&file).WriteAll(rows) // a Buffer takes every write
	s.mu.Lock()
	defer s.mu.Unlock()
	e.file = file.Bytes()
}

// find returns a copy of the request's export, or answers 404.
func (s *shop) find(w http.ResponseWriter, r *http.Request) (export, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.exports[chi.URLParam(r, "id")]
	if e == nil {
		http.Error(w, "there is no such export", http.StatusNotFound)
		return export{}, false
	}
	return *e, true
}

func (s *shop) getExport(w http.ResponseWriter, r *http.Request) {
	switch e, found := s.find(w, r); {
	case !found:
	case e.file != nil:
		w.Header().Set("Location", r.URL.Path+"/file")
		w.WriteHeader(http.StatusSeeOther)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, `{"status":"read %d of %d months"}`, e.months, months)
	}
}

func (s *shop) getExportFile(w http.ResponseWriter, r *http.Request) {
	switch e, found := s.find(w, r); {
	case !found:
	case e.file == nil:
		http.Error(w, "the export is still running", http.StatusConflict)
	default:
		w.Header().Set("Content-Type", "text/csv")
		_, _ = w.Write(e.file) // the client may have left
	}
}

func (s *shop) deleteExport(w http.ResponseWriter, r *http.Request) {
	e, found := s.find(w, r)
	if !found {
		return
	}
	e.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.exports, chi.URLParam(r, "id"))
	w.WriteHeader(http.StatusNoContent)
}
