// Package estimate says how many tokens a second a model reaches on a machine,
// and what limits it. It resolves a request's names and defaults, has replica
// place and time the model, and writes the answer. It does no I/O.
package estimate

import (
	"github.com/tokenroof/tokenroof/internal/cost/constants"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/replica"
)

// formVersion rises when the formulas change.
const formVersion = "3"

var version = formVersion + "+" + constants.Digest()

// Estimate answers a request. The model is nil when the request gives
// parameters_b, and the profile is that of req.MachineName, if any. A model that
// does not fit is an answer, not an error.
func Estimate(req Request, m *model.Model, saved *hardware.Profile) (Result, error) {
	q, err := resolve(req, m, saved)
	if err != nil {
		return Result{}, err
	}
	if q.req.UnderLoad() {
		return q.answerLoad()
	}
	r, err := q.Choose(q.want)
	if err != nil {
		return Result{}, err
	}
	return q.answer(r).out, nil
}

// Place returns the replica that a request is answered for, so that the fit
// prices published runs with the very code that answers requests.
func Place(req Request, m *model.Model) (*replica.Replica, error) {
	q, err := resolve(req, m, nil)
	if err != nil {
		return nil, err
	}
	return q.Choose(q.want)
}
