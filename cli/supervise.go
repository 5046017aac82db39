package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/aten/aten/parity"
	"github.com/aten/aten/replay"
)

// A backend under test may take its process down, so aten parity runs in a child. The two
// talk through a journal: a file of JSON entries, the first from the parent and the rest from the child.

// journalFlag names the journal, and makes the command the child.
const journalFlag = "journal"

// progressPeriod is how often a long run says how far it is.
const progressPeriod = 15 * time.Second

// An entry has one field set.
type entry struct {
	Task     *task          `json:",omitzero"`
	Starting *started       `json:",omitzero"`
	Finished *parity.Result `json:",omitzero"`
	Error    string         `json:",omitzero"` // why the run could not be made
	Ended    bool           `json:",omitzero"`
}

// A task says how the child's run differs from the command line's.
type task struct {
	Only    []string
	Workers int
}

// started is a call that the child has begun.
type started struct{ Op, ID, Call, Device string }

// runJournaled is the child.
func runJournaled(ctx context.Context, device string, o parity.Options, journal string, stderr io.Writer) error {
	file, err := os.OpenFile(journal, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	var first entry
	if err := json.NewDecoder(file).Decode(&first); err != nil || first.Task == nil {
		return errors.Join(fmt.Errorf("%s is not a journal", journal), err, file.Close())
	}
	encoder := json.NewEncoder(file)
	var lost error
	write := func(e entry) { lost = errors.Join(lost, encoder.Encode(e)) }
	o.Only, o.Workers = first.Task.Only, first.Task.Workers
	o.Starting = func(c *replay.Case, device string) {
		op := c.Op
		if strings.HasPrefix(c.ID, parity.Sequences+"/") {
			op = parity.Sequences
		}
		write(entry{Starting: &started{op, c.ID, c.String(), device}})
	}
	finished, failing, shown := 0, 0, time.Now()
	o.Finished = func(r *parity.Result) {
		write(entry{Finished: r})
		if finished, failing = finished+1, failing+min(r.Failed, 1); time.Since(shown) > progressPeriod {
			fmt.Fprintf(stderr, "aten: checked %d of %d operators, %d failing\n", finished, len(o.Only), failing)
			shown = time.Now()
		}
	}
	if _, err := parity.Run(ctx, device, o); err != nil {
		write(entry{Error: err.Error()})
	}
	write(entry{Ended: true})
	return errors.Join(lost, file.Close())
}

// supervise is the parent. It starts children until every operator has a result.
func supervise(ctx context.Context, device string, o parity.Options, stderr io.Writer) (*parity.Report, error) {
	names, err := o.Select()
	if err != nil {
		return nil, err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // so that no child or journal is left behind
	defer stop()
	s := &supervisor{options: o, stderr: stderr, results: map[string]*parity.Result{}}
	if _, err := s.check(ctx, names, o.Workers); err != nil {
		return nil, err
	}
	report := &parity.Report{Device: device, Seed: o.Seed, Waivers: o.Waivers}
	for _, name := range names {
		report.Results = append(report.Results, s.results[name])
	}
	return report, nil
}

type supervisor struct {
	options parity.Options
	stderr  io.Writer
	results map[string]*parity.Result
}

// check gets a result for each of the named operators, and reports whether any child crashed.
func (s *supervisor) check(ctx context.Context, names []string, workers int) (anyCrash bool, err error) {
	for {
		todo := &task{Workers: workers}
		for _, name := range names {
			if s.results[name] == nil {
				todo.Only = append(todo.Only, exactPattern(name))
			}
		}
		if todo.Only == nil {
			return anyCrash, nil
		}
		before := len(s.results)
		unfinished, crash, err := s.runChild(ctx, todo)
		if err == nil && crash != nil {
			anyCrash, err = true, s.blame(ctx, unfinished, crash)
		}
		if err != nil {
			return anyCrash, err
		}
		if len(s.results) == before {
			return anyCrash, fmt.Errorf("the process that makes the calls ended before its first: %w", crash)
		}
	}
}

// exactPattern returns the pattern that matches one overload, and not the others of its operator.
func exactPattern(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return name + ".default"
}

// blame finds which of the calls that were running crashed. If none does so alone, they all fail.
func (s *supervisor) blame(ctx context.Context, running []started, crash error) (err error) {
	if len(running) > 1 {
		var names []string
		for _, call := range running {
			names = append(names, call.Op)
		}
		if found, err := s.check(ctx, names, 1); found || err != nil {
			return err
		}
		crash = fmt.Errorf("%w, only while other calls were running", crash)
	}
	for i := 0; i < len(running) && err == nil; i++ {
		s.results[running[i].Op], err = crashed(running[i], crash, s.options)
	}
	return err
}

// crashed returns the result of an operator whose call ended the child, and saves the call.
func crashed(call started, crash error, o parity.Options) (*parity.Result, error) {
	reason := fmt.Sprintf("crashed on %s: %v", call.Device, crash)
	failure := parity.Failure{ID: call.ID, Call: call.Call, Reason: reason}
	if call.Device != "cpu" { // which would end this process too
		if c, err := parity.Redraw(call.ID, o); err == nil {
			failure.Case = c
		}
	}
	result := &parity.Result{Op: call.Op, Tally: replay.Tally{Failed: 1}, Failures: []parity.Failure{failure}}
	return result, result.Save(o.Dir)
}

// runChild runs this program again for a task, and collects its results. If the child
// crashes, it returns how, and the last call of each operator that was being checked.
func (s *supervisor) runChild(ctx context.Context, todo *task) (unfinished []started, crash, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	journal, err := os.CreateTemp("", "aten-parity-*.jsonl")
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, journal.Close(), os.Remove(journal.Name())) }()
	if err := json.NewEncoder(journal).Encode(entry{Task: todo}); err != nil {
		return nil, nil, err
	}
	args := append([]string{"--" + journalFlag + "=" + journal.Name()}, os.Args[1:]...)
	child := exec.CommandContext(ctx, program, args...)
	child.Stdout, child.Stderr = s.stderr, s.stderr
	if crash = child.Run(); crash != nil && !errors.As(crash, new(*exec.ExitError)) {
		return nil, nil, crash
	}
	last, ended := map[string]started{}, false
	for decoder := json.NewDecoder(journal); ; {
		var e entry
		switch err := decoder.Decode(&e); {
		case err != nil: // the end, or an entry that the crash cut short
			if crash == nil && !ended {
				crash = errors.New("exit status 0")
			}
			return slices.Collect(maps.Values(last)), crash, context.Cause(ctx)
		case e.Ended:
			ended = true
		case e.Error != "":
			return nil, nil, errors.New(e.Error)
		case e.Starting != nil:
			last[e.Starting.Op] = *e.Starting
		case e.Finished != nil:
			s.results[e.Finished.Op] = e.Finished
			delete(last, e.Finished.Op)
		}
	}
}
