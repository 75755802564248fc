// A program that already uses net/http and encoding/json; with the tag scaling it also runs a policy.
package main

import (
	"encoding/json"
	"log"
	"net/http"
)

var handle = func(request map[string]float64) any { return request }

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request map[string]float64
		if json.NewDecoder(r.Body).Decode(&request) == nil {
			_ = json.NewEncoder(w).Encode(handle(request))
		}
	})))
}
