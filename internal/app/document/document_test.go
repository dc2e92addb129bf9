package document_test

import (
	"context"
	"errors"
	"testing"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/internal/app/document"
	. "onnxtui/internal/dev/fixture"
)

func set(key string) command.Line { return command.New("meta set", []string{key, "v"}) }

func TestUndoGoesBackPastASave(t *testing.T) {
	path := Copy(t, "wire_padded.onnx")
	d, _, err := Must(document.Open(t.Context(), path, codec.LoadOptions{})).Apply(t.Context(), nil, set("a"))
	OK(t, err)
	d, _, err = d.Save(t.Context(), path, codec.SaveOptions{})
	OK(t, err)
	Equal(t, d.Dirty(), false)
	d, _, _ = d.Undo()
	Equal(t, d.Dirty(), true)
	_, _, err = d.Save(t.Context(), path, codec.SaveOptions{})
	OK(t, err)
	Equal(t, Read(path), Read(Path("wire_padded.onnx")))
}

func TestAStepIsAllOrNothing(t *testing.T) {
	d, _, err := document.New(Sketch("")).Apply(t.Context(), nil, set("a"), command.New("meta delete", []string{"absent"}))
	Refused(t, err, "absent")
	Equal(t, d.Dirty(), false)
}

func TestAnEditDropsWhatWasUndone(t *testing.T) {
	first, _, _ := document.New(Sketch("")).Apply(t.Context(), nil, set("a"))
	d, _, _ := first.Undo()
	d, _, _ = d.Apply(t.Context(), nil, set("b"))
	_, _, redone := d.Redo()
	Equal(t, redone, false)
	Equal(t, d.Model().Metadata()[0].Key+first.Model().Metadata()[0].Key, "ba")
}

func TestACancelledEditOrReplayChangesNothing(t *testing.T) {
	opened := Must(document.Open(t.Context(), Copy(t, "mlp_ts.onnx"), codec.LoadOptions{}))
	cancelling := func() (context.Context, codec.Progress) {
		ctx, cancel := context.WithCancel(t.Context())
		return ctx, func(done, _ int64) {
			if done == 1 {
				cancel()
			}
		}
	}
	ctx, progress := cancelling()
	d, _, err := opened.Apply(ctx, progress, set("a"), set("b"))
	Equal(t, errors.Is(err, context.Canceled) && !d.Dirty(), true)

	d, _, _ = d.Apply(t.Context(), nil, set("a"))
	d, _, _ = d.Apply(t.Context(), nil, set("b"))
	ctx, progress = cancelling()
	_, skipped, err := d.Reload(ctx, d.History(), progress)
	Equal(t, errors.Is(err, context.Canceled) && skipped == nil, true)
}
