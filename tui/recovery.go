package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"onnxtui/codec"
	"onnxtui/internal/app/document"
	"onnxtui/internal/base/display"
	"onnxtui/themes"
	"onnxtui/tui/internal/ui"
)

// writeJournal records a document for crash recovery, and returns a warning if that fails. Only a job may call it.
func (r *root) writeJournal(d document.Document) (warning string) {
	switch err := r.journal.Write(d); {
	case errors.Is(err, document.ErrBeforeSave):
		return "You have undone past the last save. This state cannot be recovered if the connection drops, so save to keep it."
	case err != nil:
		return "The edits cannot be recovered if the connection drops: " + err.Error() + ". Save soon."
	}
	return ""
}

func (r *root) warn(warning string) {
	if warning != "" {
		r.notice = notice{themes.Warning, strings.TrimPrefix(r.notice.message+"\n"+warning, "\n")}
	}
}

// offerRecovery offers the first journal, and then the next one if the user declines.
func (r *root) offerRecovery(found []document.Recovery) {
	if len(found) == 0 {
		return
	}
	first, next := found[0], func() { r.offerRecovery(found[1:]) }
	message := fmt.Sprintf("%s from %s did not get saved:", display.Plural(len(first.Summaries), "edit"), first.Time.Format("Jan 2 15:04"))
	if first.Changed {
		message = "The file has changed since these edits were made, so it may already contain some of them.\n\n" + message
	}
	r.askUnexpected("Recover edits?", message+"\n• "+strings.Join(first.Summaries[:min(len(first.Summaries), 50)], "\n• "),
		ui.Bind("enter", "recover", "Apply the edits again", func() { r.restore(found) }),
		ui.Bind("ctrl+x", "discard", "Discard the edits", func() {
			r.RunJob("Discarding", func(context.Context, codec.Progress) func() {
				err := first.Discard()
				return func() {
					r.failIf(err)
					next()
				}
			})
		}),
		ui.Bind("esc", "not now", "Keep the edits, and ask again next time", func() {
			first.Release()
			next()
		}))
}

// restore replays the first journal. The journal stays on disk unless all of its edits apply.
func (r *root) restore(found []document.Recovery) {
	d := r.state.Document
	r.RunJobInSteps("Recovering", func(ctx context.Context, progress codec.Progress) func() {
		next, skipped, err := found[0].Replay(ctx, d, progress)
		if ctx.Err() != nil {
			err = errors.New("cancelled; the edits are offered again when the file is next opened")
		}
		for i, recovery := range found {
			if i > 0 || err != nil || len(skipped) > 0 {
				recovery.Release()
			}
		}
		if err != nil {
			return func() { r.ShowError(err) }
		}
		return func() {
			r.confirmSkipped(skipped, "Skip these edits, and recover the others", func() {
				r.showReplayed(next, "Recovered", found[0].Discard)
			})
		}
	})
}
