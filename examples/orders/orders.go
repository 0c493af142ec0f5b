package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const pageSize = 8

type order struct {
	ID       int64  `json:"id"`
	Product  string `json:"product"`
	Status   string `json:"status"`
	PlacedOn string `json:"placed_on"`
	Quantity int    `json:"qty"`
	Total    int    `json:"total"`
	ShipTo   string `json:"ship_to,omitempty"`
}

type shop []order

// newShop makes up twenty orders. Their ids are too large for JavaScript's numbers.
func newShop() (orders shop) {
	products := []string{"Kettle", "Teapot", "Green tea", "Strainer", "Mug"}
	prices := []int{49, 32, 9, 6, 12}
	statuses := []string{"paid", "shipped", "shipped", "refunded"}
	for i := range 20 {
		quantity := i*2%3 + 1
		orders = append(orders, order{
			ID: 9007199254741031 - int64(i), Product: products[i%5], Status: statuses[i%4], Quantity: quantity, Total: quantity * prices[i%5],
			PlacedOn: time.Date(2026, time.March, 28-i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
		})
	}
	return orders
}

func (s shop) list(w http.ResponseWriter, r *http.Request) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	page = min(max(page, 1), len(s))
	end := page * pageSize
	if end < len(s) {
		w.Header().Set("Link", fmt.Sprintf(`</orders?page=%d>; rel="next"`, page+1))
	}
	w.Header().Set("X-Total-Count", strconv.Itoa(len(s)))
	reply(w, s[min(end-pageSize, len(s)):min(end, len(s))])
}

func (s shop) get(w http.ResponseWriter, r *http.Request) {
	for i, o := range s {
		if strconv.FormatInt(o.ID, 10) == r.PathValue("orderId") {
			o.ShipTo = fmt.Sprint(i+1, " Example Street")
			reply(w, o)
			return
		}
	}
	http.Error(w, "no such order", http.StatusNotFound)
}

func (s shop) sales(w http.ResponseWriter, r *http.Request) {
	sums := map[string]int{}
	for _, o := range s {
		if cmp.Or(r.FormValue("status"), o.Status) == o.Status {
			sums[o.Product] += o.Total
		}
	}
	reply(w, sums)
}

func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client may have left
}
