package interrupt

import (
	"context"
	"errors"
	"testing"
)

func TestRunReturnsBeforeTheWorkDoes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Run(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 1, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Error("got", err)
	}
}

func TestAPanicGoesOnInTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "fault" {
			t.Error("recovered", cause)
		}
	}()
	t.Error(Run(t.Context(), func() (int, error) { panic("fault") }))
}
