package servers

import "testing"

func TestFreePortsAreOutOfTheReachOfOutgoingConnections(t *testing.T) {
	const firstOutgoing = 32768
	for range 100 {
		port := FreePort()
		if port >= firstOutgoing {
			t.Fatalf("port %d may be given to an outgoing connection", port)
		}
		if claim(port) {
			t.Fatalf("port %d could be given twice", port)
		}
	}
}
