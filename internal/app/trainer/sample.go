package trainer

import (
	"cmp"
	"fmt"
	"slices"

	"onnxtui/internal/app/feed"
	"onnxtui/internal/base/array"
	"onnxtui/model"
)

// A Sample is the inputs of one inference run, taken from training data.
type Sample struct {
	// Number counts the held-out samples from 0, or all samples if none is held out.
	Number int
	Inputs []feed.Input

	// Class is the sample's target if the target is a single class index, and otherwise negative.
	Class int
}

// Sample returns a sample by its number, which wraps around. A model with a fixed batch size also gets the following samples.
func (o Options) Sample(m *model.Model, data *Data, number int) (*Sample, error) {
	ds, sizes, err := o.match(m, data)
	if err != nil {
		return nil, err
	}
	training, candidates := split(ds.count, sizes.HeldOut, o.Seed)
	kind := "held-out sample"
	if len(candidates) == 0 {
		candidates, kind = training, "sample"
	}
	sample := &Sample{Number: number % len(candidates), Class: -1}
	indexes := make([]int, cmp.Or(ds.fixedBatchSize, 1))
	for i := range indexes {
		indexes[i] = candidates[(sample.Number+i)%len(candidates)]
	}
	var targets *array.Array
	_, target := Inputs(m)
	if target != "" {
		targets = data.Arrays[ds.column(target).key]
	} else if !slices.ContainsFunc(ds.columns, func(c column) bool { return c.key == TargetKey }) {
		targets = data.Arrays[TargetKey]
	}
	hasTargets := targets != nil && targets.Rank() > 0 && targets.Shape[0] == ds.count
	if hasTargets && target == "" { // the model may get a loss later
		ds.columns = append(ds.columns, column{Port: model.Port{Name: TargetKey}, values: targets})
	}
	for _, c := range ds.columns {
		sample.Inputs = append(sample.Inputs, feed.Input{Name: c.Name, Value: c.take(indexes), Source: fmt.Sprint(kind, " ", indexes[0])})
	}
	if hasTargets && targets.Elem.IsInteger() && targets.Rank() == 1 {
		sample.Class = int(array.Data[int64](targets.Range(indexes[0], indexes[0]+1).As(model.Int64))[0])
	}
	return sample, nil
}
