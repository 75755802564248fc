// Package page draws the controller's read-only page.
//
// It builds a tree of nodes, in which text cannot become markup. A template would keep the linker from dropping
// unused methods, which adds a third to the program.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/net/html"
)

//go:embed page.css
var style string

// Tone is how a service stands.
type Tone string

// The tones, which are classes in the style sheet.
const (
	Good   Tone = "good"
	Unsure Tone = "unsure"
	Bad    Tone = "bad"
)

// Figure is a value with a line under it.
type Figure struct{ Value, Detail string }

// Decision is one line of a service's past.
type Decision struct{ Time, Size, Reason, Message string }

// Service is all that is shown of one.
type Service struct {
	Name, Mode, State            string
	Tone                         Tone
	Notes                        []string // what is wrong, or unusual
	Load, Forecast, Size, Saving Figure
	Decisions                    []Decision // newest first
	Facts                        []string   // for its own page
}

// Page is the fleet's, or one service's.
type Page struct {
	Title, Subject string
	Notes          []string
	Services       []Service
	// Whole shows every decision and fact, and Back leads to the fleet.
	Whole, Back bool
}

// briefDecisions is how many each service shows among others.
const briefDecisions = 3

// Serve writes the page. It runs no script and fetches nothing.
func (p Page) Serve(reply http.ResponseWriter) {
	digest := sha256.Sum256([]byte(style))
	reply.Header().Set("Content-Type", "text/html; charset=utf-8")
	reply.Header().Set("Cache-Control", "no-store")
	reply.Header().Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; img-src data:; style-src 'sha256-%s'", base64.StdEncoding.EncodeToString(digest[:])))
	head := element("head",
		with(element("meta"), "name", "viewport", "content", "width=device-width, initial-scale=1"),
		with(element("meta"), "http-equiv", "refresh", "content", "15"),
		with(element("link"), "rel", "icon", "href", "data:,"),
		text("title", p.Title+" · Tideline"), text("style", style))
	fmt.Fprint(reply, "<!doctype html>")
	_ = html.Render(reply, with(element("html", head, p.body()), "lang", "en")) // the client has gone
}

func (p Page) body() *html.Node {
	body := element("body", text("h1", p.Title), text("small", p.Subject), notes(p.Notes, Bad))
	if p.Back {
		body.AppendChild(element("p", with(text("a", "All services"), "href", "./")))
	}
	for _, s := range p.Services {
		body.AppendChild(s.section(p.Whole))
	}
	return body
}

func (s Service) section(whole bool) *html.Node {
	name := with(text("a", s.Name), "href", "?service="+url.QueryEscape(s.Name))
	heading := element("h2", name, text("small", s.Mode), text("b", s.State))
	figures := element("dl",
		s.Load.node("Load"), s.Forecast.node("Forecast"), s.Size.node("Size"), s.Saving.node("Saving so far"))
	shown := s.Decisions
	if !whole {
		shown = shown[:min(len(shown), briefDecisions)]
	}
	decisions := element("table")
	for _, d := range shown {
		decisions.AppendChild(
			element("tr", text("td", d.Time), text("td", d.Size), text("td", d.Reason), text("td", d.Message)))
	}
	section := element("section", heading, notes(s.Notes, s.Tone), figures, decisions)
	if whole {
		section.AppendChild(notes(s.Facts, ""))
	}
	return with(section, "class", string(s.Tone))
}

func (f Figure) node(label string) *html.Node {
	return element("div", text("dt", label), text("dd", f.Value), with(text("dd", f.Detail), "class", "detail"))
}

func notes(lines []string, tone Tone) *html.Node {
	list := with(element("ul"), "class", string(tone))
	for _, line := range lines {
		list.AppendChild(text("li", line))
	}
	return list
}

func element(tag string, children ...*html.Node) *html.Node {
	node := &html.Node{Type: html.ElementNode, Data: tag}
	for _, child := range children {
		node.AppendChild(child)
	}
	return node
}

func text(tag, content string) *html.Node {
	return element(tag, &html.Node{Type: html.TextNode, Data: content})
}

// with adds attributes, each as a name and a value.
func with(node *html.Node, pairs ...string) *html.Node {
	for pair := range slices.Chunk(pairs, 2) {
		node.Attr = append(node.Attr, html.Attribute{Key: pair[0], Val: pair[1]})
	}
	return node
}
