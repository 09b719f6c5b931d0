package jobapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"railscope/fabric"
	"railscope/internal/support/api"
)

const longestStepSeconds = 24 * 60 * 60

type stepBody struct {
	Step    *int64      `json:"step"`
	Seconds float64     `json:"seconds"`
	Time    fabric.Time `json:"time"`
}

// stepsBody is one step or a list of them.
type stepsBody []stepBody

func (s *stepsBody) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = bytes.Join([][]byte{[]byte("["), data, []byte("]")}, nil)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*[]stepBody)(s))
}

type stepsReceipt struct {
	RunID string `json:"run_id"`
	Steps int    `json:"steps"`
}

func (a *API) addSteps(r *http.Request) (stepsReceipt, error) {
	body, err := api.ReadJSON[stepsBody](r)
	if err != nil {
		return stepsReceipt{}, err
	}
	run, err := a.find(r.Context(), queryOf(r, r.PathValue("job")))
	if err != nil {
		return stepsReceipt{}, err
	}
	now := a.deps.Now()
	steps, end := make([]fabric.StepTime, len(body)), cmp.Or(run.End, now)
	// Backwards, since a step without a time ended when the next one began.
	for i := len(body) - 1; i >= 0; i-- {
		given := body[i]
		if given.Step == nil || *given.Step < 0 || given.Seconds <= 0 || given.Seconds > longestStepSeconds {
			return stepsReceipt{}, refuse(`entry %d needs a step from 0, and seconds above 0 and up to a day, as in {"step": 120, "seconds": 1.84}; none was stored`, i)
		}
		end = cmp.Or(given.Time, end)
		err := checkTime("time", end, now)
		if err != nil {
			return stepsReceipt{}, err
		}
		steps[i] = fabric.StepTime{RunID: run.ID, Step: *given.Step, Time: end, Seconds: given.Seconds}
		end -= fabric.Time(given.Seconds * float64(fabric.Second))
	}
	a.deps.Add(&fabric.Batch{StepTimes: steps})
	return stepsReceipt{RunID: run.ID, Steps: len(steps)}, nil
}
