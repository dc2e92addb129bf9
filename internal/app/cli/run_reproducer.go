package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"onnxtui/internal/app/command"
	"onnxtui/internal/app/reproducer"
	"onnxtui/model"
	"onnxtui/model/eval"
)

// reproducerFlags holds the flags with which the run subcommand saves a reproducer.
type reproducerFlags struct {
	folder, around string
	levels         int
}

func (f *reproducerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.folder, "reproducer", "", "save the nodes around a node as a model, with its input values, in the new folder `DIR`")
	flags.StringVar(&f.around, "around", "", "the reproducer's `NODE`; by default the one that failed or gave the NaN")
	flags.IntVar(&f.levels, "levels", 1, "put `N` levels of the node's producers and consumers in the reproducer")
}

// validate checks the flags before the run, so that a mistake does not waste a long run.
func (f *reproducerFlags) validate(cmd *cobra.Command) error {
	switch isAsked := cmd.Flag("reproducer").Changed; {
	case !isAsked && (cmd.Flag("around").Changed || cmd.Flag("levels").Changed):
		return usageError(cmd, "--around and --levels are for a reproducer; add --reproducer DIR")
	case f.levels < 0:
		return usageError(cmd, "--levels takes 0 or more")
	case f.around == "" && cmd.Flag("around").Changed:
		return usageError(cmd, "--around takes a node's name, or a path such as @3")
	case isAsked:
		return reproducer.CheckFolder(f.folder)
	}
	return nil
}

// findNode returns the node of --around, or the zero Node if the flag is not given.
func (f *reproducerFlags) findNode(m *model.Model) (n model.Node, err error) {
	if f.around == "" {
		return n, nil
	}
	if n, err = command.FindNode(m, f.around); err != nil {
		return n, fmt.Errorf("--around: %w", err)
	}
	return n, nil
}

// faultyNode returns the node that failed or gave the NaN, or the zero Node.
func (r *runResult) faultyNode() (model.Node, []eval.Scope) {
	switch {
	case r.Failure != nil:
		return r.Failure.Node, r.Failure.Within
	case r.NonFinite != nil:
		return r.NonFinite.Node, r.NonFinite.Within
	}
	return model.Node{}, nil
}

func (r *runResult) saveReproducer(ctx context.Context, node model.Node) error {
	o := reproducer.Options{Engine: r.Engine, Memory: r.Memory, Threads: r.Threads, Seed: r.Seed, Progress: r.Progress}
	o.Before, o.After = r.reproducer.levels, r.reproducer.levels
	faulty, within := r.faultyNode()
	if node == (model.Node{}) {
		node = faulty
	}
	if node == (model.Node{}) {
		r.notes = append(r.notes, "No reproducer was saved, since no node failed or gave NaN. Name a node with --around.")
		return nil
	}
	if node.Graph() == faulty.Graph() {
		o.Within = within
	}
	summary, err := o.Save(ctx, r.model, r.inputSet.Values(), node, r.reproducer.folder)
	if err != nil {
		return fmt.Errorf("no reproducer was saved: %w", err)
	}
	r.notes = append(r.notes, summary)
	return nil
}
