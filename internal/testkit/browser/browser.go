// Package browser shows pages in a real Chromium.
package browser

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/tideline/tideline/internal/testkit"
)

// Tab is a browser's, and notes whatever a page does besides showing itself.
type Tab struct {
	ctx      context.Context
	mutex    sync.Mutex
	troubles []string
}

// New starts Chromium. It takes any request for trouble, but that for a page whose URL starts with a prefix.
func New(t *testing.T, prefix string) *Tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &Tab{ctx: ctx}
	testkit.Check(chromedp.Listen(ctx, func(event any) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Type != network.ResourceTypeDocument || !strings.HasPrefix(e.Request.URL, prefix) {
				b.troubles = append(b.troubles, "request: "+e.Request.URL)
			}
		case *log.EventEntryAdded:
			b.troubles = append(b.troubles, "log: "+e.Entry.Text)
		case *runtime.EventExceptionThrown:
			b.troubles = append(b.troubles, "exception: "+e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			b.troubles = append(b.troubles, "console: "+string(e.Type))
		case *page.EventJavascriptDialogOpening:
			b.troubles = append(b.troubles, "dialog: "+e.Message)
			go func() { _, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{}) }()
		}
	}))
	return b
}

// Do runs some steps.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	testkit.Check(chromedp.Do(b.ctx, steps...))
}

// Ask returns the value of some JavaScript.
func Ask[T any](b *Tab, expression string) T {
	return testkit.Must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))
}

// TakeTroubles returns those since the last call.
func (b *Tab) TakeTroubles() (troubles []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	troubles, b.troubles = b.troubles, nil
	return troubles
}
