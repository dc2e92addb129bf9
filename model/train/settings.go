package train

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"onnxtui/internal/base/spell"
)

// typeSpec describes a type of optimizer, scheduler or loss.
type typeSpec struct {
	name    string
	op      string // the name of the local function; PyTorch's class name, if PyTorch has the type
	aliases []string
	summary string
	options []Option

	// docString is the doc string of the local function, if that differs from summary. It is part of saved models, so it never changes.
	docString string
}

func (spec typeSpec) functionDoc() string { return cmp.Or(spec.docString, spec.summary) }

func (spec typeSpec) describe() typeSpec { return spec }

func findSpec[K interface{ describe() typeSpec }](what, name string, specs []K) (*K, error) {
	plain := strings.NewReplacer("-", "", "_", "")
	var names []string
	for i := range specs {
		spec := specs[i].describe()
		for _, spelling := range append([]string{spec.name, spec.op}, spec.aliases...) {
			if strings.EqualFold(plain.Replace(spelling), plain.Replace(name)) {
				return &specs[i], nil
			}
		}
		names = append(names, spec.name)
	}
	hint := spell.Hint(name, slices.Values(names))
	return nil, fmt.Errorf("there is no %s %q (there are %s)%s", what, name, strings.Join(names, ", "), hint)
}

// settings holds a value for each option of a typeSpec. Copies are independent.
type settings struct {
	typeSpec typeSpec
	values   map[string][]float64
}

func defaultSettings(spec typeSpec) settings {
	s := settings{spec, map[string][]float64{}}
	for _, o := range spec.options {
		s.values[o.Name] = o.defaults
	}
	return s
}

// Type returns the name that commands use, such as "adamw" or "cosine".
func (s settings) Type() string { return s.typeSpec.name }

// Title returns the name for headings, such as "AdamW".
func (s settings) Title() string { return s.typeSpec.op }

// Summary says in a line what the type does.
func (s settings) Summary() string { return s.typeSpec.summary }

// Options returns the options that the type has.
func (s settings) Options() []Option { return slices.Clone(s.typeSpec.options) }

// Get returns an option's value as it would be typed, or "" if there is no such option.
func (s settings) Get(name string) string {
	o, err := s.option(name)
	if err != nil {
		return ""
	}
	return o.format(s.values[o.Name])
}

// Set parses and assigns an option. The name is case-insensitive, and may be an alias such as "learning_rate", "epsilon" or "betas".
func (s *settings) Set(name, text string) error {
	if strings.EqualFold(name, "betas") && s.values["beta1"] != nil {
		return s.setBetas(text)
	}
	o, err := s.option(name)
	if err != nil {
		return err
	}
	values, err := o.parse(text)
	if err == nil {
		s.assign(o.Name, values...)
	}
	return err
}

func (s *settings) setBetas(text string) error {
	items := splitList(text)
	if len(items) != 2 {
		return fmt.Errorf("betas must be two numbers such as 0.9,0.999, not %q", text)
	}
	if err := s.Set("beta1", items[0]); err != nil {
		return err
	}
	return s.Set("beta2", items[1])
}

func (s *settings) assign(name string, values ...float64) {
	s.values = maps.Clone(s.values)
	s.values[name] = values
}

var optionAliases = map[string]string{
	"learning_rate": "lr", "epsilon": "eps", "decay_rate": "gamma", "beta_1": "beta1", "beta_2": "beta2",
	"max_norm": clipOption, "clip_norm": clipOption, "clip_grad_norm": clipOption,
}

func (s settings) option(name string) (Option, error) {
	wanted := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	var names []string
	for _, o := range s.typeSpec.options {
		if o.Name == wanted || o.Name == optionAliases[wanted] {
			return o, nil
		}
		names = append(names, o.Name)
	}
	hint := spell.Hint(name, slices.Values(names))
	return Option{}, fmt.Errorf("%s has no option %q (it has %s)%s", s.typeSpec.name, name, strings.Join(names, ", "), hint)
}

func (s settings) number(name string) float64 { return s.values[name][0] }

// listedOptions returns the options that descriptions, metadata and configurations list.
func (s settings) listedOptions() []Option {
	return slices.DeleteFunc(s.Options(), func(o Option) bool { return o.needsFormat2 && s.number(o.Name) == 0 })
}

// String returns the type and the options, as they would be typed. It leaves out amsgrad, maximize and max_grad_norm where they are off.
func (s settings) String() string {
	words := []string{s.typeSpec.name}
	for _, o := range s.listedOptions() {
		words = append(words, o.Name+"="+s.Get(o.Name))
	}
	return strings.Join(words, " ")
}
