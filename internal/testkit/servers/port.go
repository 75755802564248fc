package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"

	"github.com/tideline/tideline/internal/testkit"
)

// Linux gives outgoing connections the ports from 32768 up. Any connection could take
// one of those between our choice and the server's start, so we choose below them.
const firstPort, portCount = 20000, 12000

// FreePort returns a loopback port that nothing listens on, and that no other test is given while this process runs.
func FreePort() int {
	for {
		port := firstPort + rand.IntN(portCount)
		if claim(port) && isUnused(port) {
			return port
		}
	}
}

func isUnused(port int) bool {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	return err == nil && listener.Close() == nil
}

// claim binds an abstract socket that is named after the port. It stays open until this process ends.
func claim(port int) bool {
	socket := testkit.Must(syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	name := &syscall.SockaddrUnix{Name: fmt.Sprint("@tideline-test-port-", port)}
	if err := syscall.Bind(socket, name); err != nil {
		testkit.Check(syscall.Close(socket))
		return false
	}
	return true
}
