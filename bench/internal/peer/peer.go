// Package peer runs another library in a Python process, and has it make and time calls.
package peer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/aten/aten/bench/internal/measure"
	"github.com/aten/aten/bench/internal/rows"
)

// The scripts of the peers.
const (
	PyTorch     = "torch_peer.py"
	ONNXRuntime = "ort_peer.py"
)

// ErrRefused marks an error of one request, after which the peer can take more.
var ErrRefused = errors.New("the peer refused")

// A Peer is a running process. One that computes on the CPU is suspended between
// requests, so that its idle threads do not spin into our turn.
type Peer struct {
	// Description names the library, its version and its hardware.
	Description string

	process  *exec.Cmd
	onCPU    bool
	folder   string
	requests *json.Encoder
	replies  *json.Decoder
	sent     map[string]bool // the keys of the blocks that it has
}

// Start runs the script of a peer, on a device that its library knows.
func Start(python, script, device string) (_ *Peer, err error) {
	p := &Peer{onCPU: device == "cpu", sent: map[string]bool{}}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting %s with %s: %w", script, python, err), p.Close())
		}
	}()
	if p.process, p.folder, err = command(python, script); err != nil {
		return nil, err
	}
	p.process.Env = append(p.process.Env, "BENCH_DEVICE="+device)
	if p.onCPU && script == PyTorch {
		// OpenMP's threads, resumed together, otherwise often share a core for the length of a turn.
		p.process.Env = append(p.process.Env, "OMP_PROC_BIND=spread")
	}
	in, inErr := p.process.StdinPipe()
	out, outErr := p.process.StdoutPipe()
	if err := errors.Join(inErr, outErr, p.process.Start()); err != nil {
		return nil, err
	}
	p.requests, p.replies = json.NewEncoder(in), json.NewDecoder(out)
	reply, err := ask(p, "describe", struct{}{})
	p.Description = reply.Description
	return p, err
}

// Close ends the process.
func (p *Peer) Close() error {
	if p.process != nil && p.process.Process != nil {
		_ = p.process.Process.Kill() // it may have ended already
		_ = p.process.Wait()         // which reports the kill
	}
	return os.RemoveAll(p.folder)
}

// A reply has the fields of every kind of reply.
type reply struct {
	Error       string
	Description string
	Nanoseconds time.Duration
	Results     []measure.Sample
	Contenders  []string
}

type request[Body any] struct {
	Verb string `json:"verb"`
	Body Body   `json:"body"`
}

func ask[Body any](p *Peer, verb string, body Body) (r reply, err error) {
	if p.onCPU {
		if err := resume(p.process.Process); err != nil {
			return r, err
		}
		defer func() { err = cmp.Or(err, suspend(p.process.Process)) }()
	}
	if err := p.requests.Encode(request[Body]{verb, body}); err != nil {
		return r, fmt.Errorf("writing to the peer: %w", err)
	}
	if err := p.replies.Decode(&r); err != nil {
		return r, fmt.Errorf("the peer ended: %w", err)
	}
	if r.Error != "" {
		return r, fmt.Errorf("%w: %s", ErrRefused, r.Error)
	}
	return r, nil
}

// Timer times one of the contenders that the last preparation set up, such as "eager".
func (p *Peer) Timer(contender string) measure.Timer {
	return func(calls, warm int) (time.Duration, error) {
		r, err := ask(p, "time", struct {
			Contender string `json:"contender"`
			Calls     int    `json:"calls"`
			Warm      int    `json:"warm"`
		}{contender, calls, warm})
		return r.Nanoseconds, err
	}
}

// PrepareRow makes a row's call once, and returns its results. It sets up the contenders "eager" and "tf32".
func (p *Peer) PrepareRow(row *rows.Row) ([]measure.Sample, error) {
	blocks := map[string][]byte{}
	for _, o := range row.Operands() {
		if key := o.Key(); !p.sent[key] {
			blocks[key], p.sent[key] = o.Block(), true
		}
	}
	r, err := ask(p, "row", struct {
		Op            string            `json:"op"`
		Args          []rows.Arg        `json:"args"`
		Blocks        map[string][]byte `json:"blocks"`
		Tiny          bool              `json:"tiny"`
		Refill        bool              `json:"refill"`
		Deterministic bool              `json:"deterministic"`
	}{row.Op, row.Args, blocks, row.Class == rows.Tiny, row.Refill, row.Deterministic})
	return r.Results, err
}

// PrepareModel calls the model in a folder once. It returns the outputs, and the contenders that it has set up.
func (p *Peer) PrepareModel(folder string, compile bool) (outputs []measure.Sample, contenders []string, err error) {
	r, err := ask(p, "model", struct {
		Folder  string `json:"folder"`
		Compile bool   `json:"compile"`
	}{folder, compile})
	return r.Results, r.Contenders, err
}

// PrepareSmall sets up the contender "eager" to make one of the typed calls in libtorch.cpp.
func (p *Peer) PrepareSmall(name string) error {
	_, err := ask(p, "small", map[string]string{"name": name})
	return err
}
