package browser_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/expunge-dev/expunge/internal/site/sitetest"
	"github.com/expunge-dev/expunge/internal/testenv"
)

// browser has a keyboard and no mouse. Any error in its console, such as a breach of the CSP, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
	// origin comes before the paths that it opens.
	origin string
}

// refusedForm is what Chromium logs for a page that explains a refusal.
var refusedForm = regexp.MustCompile(`responded with a status of (403|404|409|422)`)

func openBrowser(t *testing.T, origin string) *browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium")), // chromedp adds --no-sandbox for root alone
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for _, flag := range strings.Fields("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync no-proxy-server disable-dev-shm-usage hide-scrollbars") {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, messages := &browser{t, ctx, origin}, chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			expected := m.Source == "network" && refusedForm.MatchString(m.Text) && !strings.Contains(m.URL, "/assets/")
			if !expected && (m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleWarning || m.IsException()) {
				t.Errorf("the browser's console has, for %s: %s", m.URL, m)
			}
		}
	})
	t.Cleanup(func() { closeTab(); stopBrowser(); watching.Wait() })
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, stop := context.WithTimeout(b.ctx, 2*time.Minute)
	defer stop()
	result, err := chromedp.Run(ctx, action)
	check(b.t, err)
	return result
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(actions...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
	b.settle()
}

// settle waits for a frame, before which autofocus has not happened.
func (b *browser) settle() {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](`new Promise((drawn) => requestAnimationFrame(() => drawn(true)))`, chromedp.EvalAwaitPromise))
}

// focus returns the name of the control that has it, which is its label's own text.
func (b *browser) focus() string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](`(({labels, ariaLabel, textContent}) =>
		(ariaLabel ?? (labels?.length ? [...labels[0].childNodes].find((n) => n.nodeType == Node.TEXT_NODE).data : textContent)).trim())(document.activeElement)`))
}

func (b *browser) tabTo(name string) {
	b.t.Helper()
	for range 150 {
		if b.focus() == name {
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("the Tab key never reaches %q:\n%s", name, b.text())
}

// fill pastes, which costs far less than a key for each letter.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.tabTo(name)
	b.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	check(b.t, err)
}

// toggle is for check boxes and disclosures.
func (b *browser) toggle(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.do(chromedp.KeyEvent(" "))
}

// press follows a link, or sends a form.
func (b *browser) press(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.leaveBy(chromedp.KeyEvent(kb.Enter))
}

func (b *browser) leaveBy(key chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](`window.left = true`))
	b.do(key)
	sitetest.Eventually(b.t, "the next page", func() bool {
		loaded, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.left && document.readyState == "complete"`)) // it fails between two pages
		return loaded
	})
	b.settle()
}

func (b *browser) path() string {
	b.t.Helper()
	return strings.TrimPrefix(run(b, chromedp.Location()), b.origin)
}

func (b *browser) text() string {
	b.t.Helper()
	return strings.Join(strings.Fields(run(b, chromedp.Evaluate[string](`document.body.innerText`))), " ")
}

func (b *browser) sees(texts ...string) {
	b.t.Helper()
	shown := b.text()
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Fatalf("%s does not show %q:\n%s", b.path(), text, shown)
		}
	}
}

// awaits never reloads, so only the page's own script can satisfy it.
func (b *browser) awaits(text string) {
	b.t.Helper()
	sitetest.Eventually(b.t, fmt.Sprintf("%q on the page", text), func() bool { return strings.Contains(b.text(), text) })
}

// fitsPhone fails if the page must be scrolled sideways on a narrow screen. then runs while it is narrow.
func (b *browser) fitsPhone(then ...func()) {
	b.t.Helper()
	const width = 375
	b.do(chromedp.EmulateViewport(width, 740))
	if b.settle(); run(b, chromedp.Evaluate[int](`document.documentElement.scrollWidth`)) > width {
		b.t.Errorf("%s is wider than a phone", b.path())
	}
	for _, do := range then {
		do()
	}
	b.do(chromedp.EmulateViewport(1280, 800))
}
