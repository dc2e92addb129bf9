package cli

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"onnxtui/codec"
	"onnxtui/internal/app/summary"
	"onnxtui/internal/base/display"
	"onnxtui/model"
	"onnxtui/model/infer"
	"onnxtui/model/opset"
)

func newInfoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "info FILE", Short: "Describe a model",
		Example: "  onnxtui info model.onnx\n  onnxtui info model.onnx --json | jq .inputs",
		Args:    oneFile, ValidArgsFunction: completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := load(cmd, args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, newInfoJSON(m))
			}
			return printInfo(cmd, args[0], m)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printInfo(cmd *cobra.Command, name string, m *model.Model) error {
	s, unsupported := summarize(m)
	out := newPrinter(cmd)
	out.line("%s", name)
	out.table("  ", overviewRows(m, s, unsupported))
	ports := func(list []model.Port) (rows [][]string) {
		for _, p := range list {
			rows = append(rows, []string{p.Name, p.Type.String()})
		}
		return rows
	}
	out.section("Inputs", ports(m.Graph().Inputs()))
	out.section("Outputs", ports(m.Graph().Outputs()))
	var ops, metadata, files [][]string
	for _, op := range s.Ops {
		ops = append(ops, []string{op.Name, display.Count(op.Amount)})
	}
	for _, e := range m.Metadata() {
		metadata = append(metadata, []string{e.Key, display.Truncate(e.Value, 200)})
	}
	for _, f := range codec.DataFiles(m) {
		if files = append(files, []string{f.Location, display.Bytes(f.Size)}); f.Err != nil {
			files[len(files)-1][1] = f.Err.Error()
		}
	}
	out.section("Operators", ops)
	out.section("Metadata", metadata)
	out.section("External data", files)
	return out.Flush()
}

// summarize computes the summary and finds the unsupported operators concurrently.
func summarize(m *model.Model) (s summary.Summary, unsupported []string) {
	var counting sync.WaitGroup
	counting.Go(func() { s = summary.Of(m) })
	unsupported = infer.UnsupportedOps(m)
	counting.Wait()
	return s, unsupported
}

func overviewRows(m *model.Model, s summary.Summary, unsupported []string) [][]string {
	nodes := display.Count(s.Nodes)
	if s.NestedNodes > 0 {
		nodes += fmt.Sprintf(", and %s in subgraphs and functions", display.Count(s.NestedNodes))
	}
	rows := [][]string{
		{"Producer", cmp.Or(summary.Producer(m), "unknown")},
		{"IR version", fmt.Sprint(m.Header().IRVersion)},
		{"Opsets", summary.Opsets(m)},
		{"Nodes", nodes},
		{"Initializers", display.Count(s.Initializers)},
		{"Parameters", display.Count(s.Parameters)},
		{"Tensor data", display.Bytes(s.Bytes)},
	}
	if functions := m.Functions(); len(functions) > 0 {
		rows = append(rows, []string{"Functions", display.Count(len(functions))})
	}
	if loss := s.Training.Objective; loss != nil {
		rows = append(rows, []string{"Loss", fmt.Sprintf("%s, of %s and %s", loss.Type(), loss.Prediction, loss.Target)})
	}
	if s.Training.Optimizer != nil {
		weights := display.Plural(len(s.Training.Parameters), "weight")
		rows = append(rows, []string{"Optimizer", fmt.Sprintf("%s, on %s", s.Training.Optimizer, weights)})
	}
	if s.Training.Scheduler != nil {
		rows = append(rows, []string{"Scheduler", s.Training.Scheduler.String()})
	}
	if len(unsupported) > 0 {
		operators := strings.Join(unsupported, ", ")
		rows = append(rows, []string{"Unsupported", fmt.Sprintf("%s (by onnxruntime %s on the CPU)", operators, opset.Runtime)})
	}
	return rows
}

type infoJSON struct {
	IRVersion       int64            `json:"ir_version"`
	ProducerName    string           `json:"producer_name"`
	ProducerVersion string           `json:"producer_version"`
	Domain          string           `json:"domain"`
	ModelVersion    int64            `json:"model_version"`
	DocString       string           `json:"doc_string"`
	GraphName       string           `json:"graph_name"`
	Opsets          map[string]int64 `json:"opsets"`
	Nodes           int              `json:"nodes"`
	Initializers    int              `json:"initializers"`
	Parameters      int64            `json:"parameters"`
	Ops             map[string]int64 `json:"ops"`
	UnsupportedOps  []string         `json:"unsupported_ops"`
	Metadata        []entryJSON      `json:"metadata"`
	Inputs          []portJSON       `json:"inputs"`
	Outputs         []portJSON       `json:"outputs"`
}

type entryJSON struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type portJSON struct {
	Name string `json:"name"`
	typeJSON
}

// mapSlice converts each item. It never returns nil, so that an empty list is [] in JSON, and not null.
func mapSlice[A, B any](list []A, convert func(A) B) []B {
	out := make([]B, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

func newInfoJSON(m *model.Model) infoJSON {
	s, unsupported := summarize(m)
	h := m.Header()
	port := func(p model.Port) portJSON { return portJSON{jsonText(p.Name), newTypeJSON(p.Type)} }
	info := infoJSON{
		IRVersion: h.IRVersion, ProducerName: jsonText(h.ProducerName), ProducerVersion: jsonText(h.ProducerVersion),
		Domain: jsonText(h.Domain), ModelVersion: h.ModelVersion, DocString: jsonText(h.DocString), GraphName: jsonText(m.Graph().Name()),
		Opsets: map[string]int64{}, Nodes: s.Nodes, Initializers: s.Initializers, Parameters: s.Parameters, Ops: map[string]int64{},
		UnsupportedOps: mapSlice(unsupported, jsonText),
		Metadata:       mapSlice(m.Metadata(), func(e model.Entry) entryJSON { return entryJSON{jsonText(e.Key), jsonText(e.Value)} }),
		Inputs:         mapSlice(m.Graph().Inputs(), port), Outputs: mapSlice(m.Graph().Outputs(), port),
	}
	for _, o := range m.Opsets() {
		info.Opsets[jsonText(o.Domain)] = o.Version
	}
	for _, op := range s.Ops {
		info.Ops[jsonText(op.Name)] = op.Amount
	}
	return info
}
