//go:build !amd64

package peak

func widest() (loop func(turns int), perTurn int) { return nil, 0 }
