package running

import "onnxtui/tui/internal/ui"

// UseSample makes later runs use a sample of the training data as their inputs.
func UseSample(s *ui.State, number int) error {
	sample, err := s.Training.Options.Sample(s.Model(), s.Training.Data, number)
	if err == nil {
		s.Run.Settings.From, s.Run.Settings.Sources, s.Run.Settings.Sample = "", nil, sample
	}
	return err
}

// SampleAction returns the key that runs the next sample of the training data, if data has been chosen.
func SampleAction(app ui.App) []ui.Action {
	s := app.State()
	if s.Training.Data == nil {
		return nil
	}
	return []ui.Action{ui.Bind("d", "next sample", "Run the next held-out sample of the training data", func() {
		number := 0
		if last := s.Run.Settings.Sample; last != nil {
			number = last.Number + 1
		}
		if err := UseSample(s, number); err != nil {
			app.ShowError(err)
			return
		}
		if len(s.DimSizes) > 0 {
			s.DimSizes = nil
			app.Analyse()
		}
		Start(app)
	})}
}
