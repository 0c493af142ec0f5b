//go:build !unix

package client

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {}

func terminate(p *os.Process) { kill(p) }
func kill(p *os.Process)      { _ = p.Kill() }
