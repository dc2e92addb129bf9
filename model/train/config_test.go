package train_test

import (
	"encoding/json"
	"testing"

	. "onnxtui/internal/dev/fixture"
	"onnxtui/model/train"
)

func TestAConfigurationIsNeverGuessedAt(t *testing.T) {
	for keys, mention := range map[string]string{
		`"learning_rate": null`:                "learning_rate is null",
		`"parameters": {"eps": null}`:          "eps is null",
		`"parameters": {"betas": [0.9, null]}`: "beta2",
		`"parameters": null`:                   "parameters is null",
		`"scheduler": {"scheduler_type": "cosine", "parameters": {"t_max": null}}`:   "t_max is null",
		`"scheduler": {"scheduler_type": "cosine", "parameters": {"t_max": "5 12"}}`: "t_max must be",
		`"learning_rate": 0.1, "parameters": {"lr": 0.2}`:                            "lr is given a second time",
		`"parameters": {"beta1": 0.5, "betas": [0.8, 0.9]}`:                          "beta1 is given a second time",
	} {
		Refused(t, json.Unmarshal([]byte(`{"optimizer_type": "adam", `+keys+`}`), &train.Config{}), mention)
	}
}

func TestAConfigurationMayRepeatAValueAndHaveNoScheduler(t *testing.T) {
	var c train.Config
	OK(t, json.Unmarshal([]byte(`{"optimizer_type": "adam", "learning_rate": "1e-2", "scheduler": null,
		"parameters": {"lr": 0.01, "betas": [
			0.5,
			0.6
		]}}`), &c))
	Contains(t, c.Optimizer.String(), "lr=0.01 ", "beta1=0.5 ", "beta2=0.6 ")
	Equal(t, c.Scheduler, nil)
}

func TestAConfigurationKeepsEveryOption(t *testing.T) {
	var c, again train.Config
	OK(t, json.Unmarshal([]byte(`{"optimizer_type": "adam", "parameters": {"amsgrad": true, "maximize": true, "max_grad_norm": 0.5},
		"scheduler": {"scheduler_type": "OneCycleLR", "parameters": {"anneal_strategy": "linear", "three_phase": true}}}`), &c))
	OK(t, json.Unmarshal(Must(json.Marshal(c)), &again))
	Contains(t, again.Optimizer.String(), "amsgrad=true maximize=true max_grad_norm=0.5")
	Contains(t, again.Scheduler.String(), "anneal_strategy=linear three_phase=true")
}
