// Package freeport finds loopback addresses for programs that cannot be handed a socket.
package freeport

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These lie below the ports that the kernel picks for connections and for listeners on port 0,
// any of which could take a port between its choice and its use.
const first, count = 10_000, 9_000

// claims are UDP sockets on the numbers given out. They tell other processes to choose another, until this one ends.
var claims sync.Map

// Address returns an address on which nothing listens, and which no other running caller has been given.
func Address() (address string, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", first+rand.IntN(count))
		var claim net.PacketConn
		claim, err = net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		claims.Store(address, claim)
		var listener net.Listener
		listener, err = net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("no loopback port is free: %w", err)
}
