package store

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// refusePasswords plays the start of a PostgreSQL session: it asks for a password, reports it, and refuses it.
func refusePasswords(listener net.Listener, heard chan<- string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		backend := pgproto3.NewBackend(conn, conn)
		_, err = backend.ReceiveStartupMessage()
		if err == nil {
			backend.Send(&pgproto3.AuthenticationCleartextPassword{})
			_ = backend.Flush()
			message, _ := backend.Receive()
			if password, ok := message.(*pgproto3.PasswordMessage); ok {
				heard <- password.Password
			}
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "password authentication failed"})
			_ = backend.Flush()
		}
		conn.Close()
	}
}

func TestPasswordFileIsRereadAndNeverShown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	heard := make(chan string, 8)
	go refusePasswords(listener, heard)
	file := filepath.Join(t.TempDir(), "password")
	h := openHistory(t, Config{URL: "postgres://railscope@" + listener.Addr().String() + "/history?sslmode=disable", PasswordFile: file})
	for text, want := range map[string]string{"hunter2\n": "hunter2", "\uFEFFhunter2 @/\r\n": "hunter2 @/"} {
		h.must(os.WriteFile(file, []byte(text), 0o600))
		err := h.connectNow()
		equal(t, <-heard, want)
		mentions(t, err, "password is wrong", "store.password_file")
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %v", err)
		}
	}
}
