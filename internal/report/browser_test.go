//go:build integration

package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/gate/bootstrap"
	"github.com/tideline/tideline/internal/table/madeup"
	"github.com/tideline/tideline/internal/table/parquetfile"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/browser"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// hostile tries to leave each place in which a name can stand.
const hostile = `</title></script><!--"'><script>alert(1)</script><img src=missing.png onerror=alert(2)>{{.}}&amp;`

// drawn counts the charts that have coloured pixels, which their axes and grids have not.
const drawn = `[...document.querySelectorAll("figure.chart canvas")].filter((canvas) => {
	const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
	for (let i = 0; i < pixels.length; i += 4) {
		const blue = pixels[i + 2] - pixels[i] > 100, grey = pixels[i] === 0x76 && pixels[i + 1] === 0x82;
		if (pixels[i + 3] === 255 && (blue || grey)) return true;
	}
}).length`

// checkPage opens a page on a phone and on a desk, where it leaves it.
func checkPage(t *testing.T, b *browser.Tab, path string, charts int) {
	t.Helper()
	for _, width := range []int64{360, 1200} {
		b.Do(chromedp.EmulateViewport(width, 900), chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()))
		servers.WaitFor(t, "the charts", func() bool {
			return browser.Ask[bool](b, `!document.querySelector("figure.chart:not(:has(canvas[width]))")`)
		})
		if got := browser.Ask[int](b, drawn); got != charts {
			t.Errorf("%d charts are drawn, want %d", got, charts)
		}
		if got := browser.Ask[int64](b, "document.documentElement.scrollWidth"); got > width {
			t.Errorf("the page is %d wide in a window of %d", got, width)
		}
	}
	if !strings.Contains(browser.Ask[string](b, "document.body.innerText"), hostile) ||
		browser.Ask[int](b, `document.querySelectorAll("img, script:not([type])").length`) > 1 {
		t.Error("the name did not stay text")
	}
	if troubles := b.TakeTroubles(); len(troubles) > 0 {
		t.Error(troubles)
	}
}

// checkZoom drags across the first chart over time, and uses the buttons.
func checkZoom(t *testing.T, b *browser.Tab) {
	t.Helper()
	spans := func() []float64 {
		return browser.Ask[[]float64](b, `[...document.querySelectorAll("[data-span]")].`+
			`map((f) => f.dataset.span.split(" ").reduce((from, to) => to - from))`)
	}
	whole := spans()[0]
	waitFor := func(what string, share float64) {
		servers.WaitFor(t, what, func() bool {
			all := spans()
			return slices.Min(all) > 0.95*share*whole && slices.Max(all) < 1.05*share*whole
		})
	}
	b.Do(chromedp.ScrollIntoView(chromedp.CSS("[data-span] .u-over")))
	area := browser.Ask[struct{ X, Y, Width float64 }](b,
		`document.querySelector("[data-span] .u-over").getBoundingClientRect().toJSON()`)
	for _, move := range []struct {
		kind input.DispatchMouseEventType
		at   float64
	}{
		{chromedp.MouseMoved, 0.25}, {chromedp.MousePressed, 0.25},
		{chromedp.MouseMoved, 0.4}, {chromedp.MouseMoved, 0.5}, {chromedp.MouseReleased, 0.5},
	} {
		x := area.X + move.at*area.Width
		b.Do(chromedp.MouseEvent(move.kind, x, area.Y+20, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	}
	waitFor("a drag to zoom", 0.25)
	b.Do(chromedp.Click(chromedp.CSS(`button[title="Zoom in"]`)))
	waitFor("a button to zoom", 0.125)
	b.Do(chromedp.Click(chromedp.CSS(`button[title="Show all"]`)))
	waitFor("all to show", 1)
	if troubles := b.TakeTroubles(); len(troubles) > 0 {
		t.Error(troubles)
	}
}

func TestIntegrationEveryRunsReportInChromium(t *testing.T) {
	b, out := browser.New(t, "file:"), t.TempDir()
	scaling := "demo.yaml --set agent.preset=quick --set agent.updates=200 --set agent.export=network " +
		"--set demand.until=2026-01-10"
	placement := "placement.yaml --set agent.members=1 --set agent.decisions=200 --set agent.updates=50 " +
		"--set agent.other_trees=false --set tenants.path=" + out + "/tenants.parquet"
	tideline := func(args ...string) {
		command := exec.CommandContext(t.Context(), testkit.Repository("bin", "tideline"), args...)
		command.Dir = testkit.Repository("configs")
		if said, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, said)
		}
	}
	tideline("generate", "tenants", "--days", "1", "--cores", "500", "--out", out+"/tenants.parquet")
	for i, run := range []struct {
		args   string
		charts int
	}{
		{"train " + scaling, 8},
		{"evaluate " + scaling + " --policy " + out + "/0/policy.safetensors", 6},
		{"sweep " + scaling + " --prices 1,4 --set objective.unserved_share=0.02", 9},
		{"train " + placement, 3},
		{"evaluate " + placement + " --policy " + out + "/3/policy.safetensors", 1},
	} {
		folder := filepath.Join(out, strconv.Itoa(i))
		tideline(append(strings.Fields(run.args), "--out", folder, "--set", "name="+strconv.Quote(hostile))...)
		t.Run(fmt.Sprint(strings.Fields(run.args)[:2]), func(t *testing.T) {
			checkPage(t, b, filepath.Join(folder, FileName), run.charts)
			checkZoom(t, b)
		})
	}
}

func TestIntegrationAFleetsPagesInChromium(t *testing.T) {
	b, out := browser.New(t, "file:"), t.TempDir()
	recorded := madeup.Fleet{Services: 1, Span: 6 * 24 * time.Hour, Seed: 1}.Service(0).Recording()
	path := filepath.Join(t.TempDir(), "fleet.parquet")
	testkit.Check(output.WriteFile(path, func(w io.Writer) error {
		writer := parquetfile.NewFleetWriter(w, slices.Sorted(maps.Keys(recorded.Columns)))
		return cmp.Or(
			writer.Write(hostile, recorded.Times, recorded.Columns),
			writer.Write("without-sizes", recorded.Times, map[string][]float64{"load": recorded.Columns["load"]}),
			writer.Close())
	}))
	said, err := exec.CommandContext(t.Context(), testkit.Repository("bin", "tideline"), "assess", path, "--out", out,
		"--set", "objective.latency_p99_ms=150", "--set", "prices.node_hour=0.04").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}

	checkPage(t, b, filepath.Join(out, IndexName), 0)
	inOrder(t, "<body>"+browser.Ask[string](b, "document.body.innerText"),
		"1 of 2 services saves", "Money saved a month", hostile, "adopt", "without-sizes", "failed", "column nodes")
	b.Do(chromedp.Click(chromedp.CSS(".savings a")), chromedp.WaitVisible(chromedp.CSS("#load-and-size canvas")))

	pages := testkit.Must(filepath.Glob(filepath.Join(out, "services", "*", FileName)))
	for _, width := range []int64{360, 1200} {
		b.Do(chromedp.EmulateViewport(width, 900),
			chromedp.Navigate((&url.URL{Scheme: "file", Path: pages[0]}).String()))
		shown := browser.Ask[string](b, "document.body.innerText")
		inOrder(t, "<body>"+shown, "Adopt.", "As recorded", "The best HPA setting", "recorded size",
			"averageUtilization")
		if strings.Contains(shown, "bootstrap") || strings.Contains(shown, "Learning curve") {
			t.Error("the method is not folded away")
		}
		b.Do(chromedp.Click(chromedp.CSS(".method > summary")))
		servers.WaitFor(t, "every chart, once unfolded", func() bool {
			return browser.Ask[int](b, drawn) == browser.Ask[int](b, `document.querySelectorAll("figure.chart").length`)
		})
		if got := browser.Ask[int64](b, "document.documentElement.scrollWidth"); got > width {
			t.Errorf("the page is %d wide in a window of %d", got, width)
		}
	}
	checkZoom(t, b)
}

func TestIntegrationHostileTextInEveryPlace(t *testing.T) {
	b, out := browser.New(t, "file:"), t.TempDir()
	verdict := gate.Verdict{
		Service: hostile,
		Outcome: gate.Held,
		Reason:  hostile,
		Version: hostile,
		Against: hostile,
		Change:  &bootstrap.Interval{},
		Checks:  []gate.Check{{Name: hostile, Detail: hostile}},
	}
	p := treePage(2, 2, hostile)
	p.Gate, p.Warnings, p.Provenance = &verdict, []string{hostile}, Facts{{"Job", hostile, true}}
	p.Explanation = []Section{
		{
			hostile,
			[]Block{
				Chart{
					Title:  hostile,
					XLabel: hostile,
					X:      []float64{1, 2},
					Series: []Series{{Name: hostile, Colour: Blue, Values: []float64{1, 2}}},
				},
				Bars{
					{hostile, hostile, 0.5},
				},
				Table{[]string{hostile}, []Row{{Name: hostile}}},
				Comparisons{Rows: []Comparison{{Name: hostile}}},
			},
		},
	}
	const folder = `a #1?%"<b>`
	testkit.Check(output.Write(filepath.Join(out, folder), p.File()))
	testkit.Check(output.Write(out, Index([]Service{
		{Name: hostile, Night: &verdict, Report: folder + "/" + FileName},
	})))
	checkPage(t, b, filepath.Join(out, folder, FileName), 1)
	checkPage(t, b, filepath.Join(out, "index.html"), 0)
	b.Do(chromedp.Click(chromedp.CSS(".services a")), chromedp.WaitVisible(chromedp.CSS("#gate")))

	// Had the escaping failed, the page's policy would still have stopped both. It also shows that troubles are seen.
	browser.Ask[any](b,
		`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}), `+
			`Object.assign(new Image(), {src: "missing.png"}))`)
	refusals := 0
	servers.WaitFor(t, "two refusals", func() bool {
		troubles := strings.Join(b.TakeTroubles(), "\n")
		refusals += strings.Count(troubles, "violates the following Content Security Policy")
		return refusals >= 2
	})
	if browser.Ask[bool](b, `"ran" in window`) {
		t.Error("a script that is not the page's own ran")
	}
}
