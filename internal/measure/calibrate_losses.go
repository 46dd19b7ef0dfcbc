package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenroof/tokenroof/internal/finding"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/measure/gpuchild"
	"github.com/tokenroof/tokenroof/kernels"
)

// mostGPUFaults bounds the crashes and driver errors that a broken GPU is put through.
// Wrong outputs do not count: one mistake in shared code spoils dozens of rows, and no others.
const mostGPUFaults = 20

// losses are the rows of one device's calibration whose kernels failed.
type losses struct {
	device  string
	rows    []string
	causes  []error
	faults  int
	untried int
}

// try measures a row, and returns only an error that ends the calibration. On the
// CPU that is any but a wrong output. A GPU's child contains every kind of fault.
func (l *losses) try(ctx context.Context, row string, measure func() error) error {
	if l.givenUp() {
		l.untried++
		return ctx.Err()
	}
	err := measure()
	if err == nil || ctx.Err() != nil {
		return err
	}
	if !errors.Is(err, kernels.ErrWrongResult) {
		if l.device == deviceCPU {
			return err
		}
		l.faults++
	}
	if !slices.Contains(l.rows, row) {
		l.rows, l.causes = append(l.rows, row), append(l.causes, err)
	}
	return nil
}

// givenUp holds after a hang too, as every further one would take minutes.
func (l *losses) givenUp() bool {
	n := len(l.causes)
	return l.faults >= mostGPUFaults || n > 0 && errors.Is(l.causes[n-1], gpuchild.ErrHung)
}

// findings has one for each cause.
func (l *losses) findings() (findings []finding.Finding) {
	var causes []string
	rows := map[string][]string{}
	for i, err := range l.causes {
		if rows[err.Error()] == nil {
			causes = append(causes, err.Error())
		}
		rows[err.Error()] = append(rows[err.Error()], l.rows[i])
	}
	for _, cause := range causes {
		findings = append(findings, finding.New(codeKernelFailed,
			"%s has no figure for %s, and estimates do without: %s", l.device, strings.Join(rows[cause], "; "), cause))
	}
	if l.untried > 0 {
		findings = append(findings, finding.New(codeKernelFailed,
			"%s was given up with %d figures untried; run `tokenroof selftest`", l.device, l.untried))
	}
	return findings
}

func rowName(row hardware.OperationTime) string {
	name := fmt.Sprintf("%s, batch %d", strings.TrimSpace(row.Kind+" "+row.Format), row.Batch)
	if row.Depth > 0 {
		name += fmt.Sprintf(", depth %d", row.Depth)
	}
	if row.Threads > 0 {
		name += fmt.Sprintf(", threads %d", row.Threads)
	}
	return name
}
