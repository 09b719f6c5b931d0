package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type message struct {
	Text string `json:"text"`
}

func echoRouter(config Config, writes *[]Write) *Router {
	router := NewRouter(config, func(w Write) { *writes = append(*writes, w) })
	router.Handle("GET /data", Read, JSON(func(r *http.Request) (string, error) { return UserOf(r), nil }))
	router.Handle("POST /data", Send, JSON(ReadJSON[message]))
	return router
}

func status(router *Router, method, target, body string, header ...string) int {
	request, response := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	router.ServeHTTP(response, request)
	return response.Code
}

func TestPermissionsAreSeparateAndPasswordsRotate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	t.Setenv("SENDER", "s")
	var writes []Write
	router := echoRouter(Config{Users: []User{
		{Name: "reader", PasswordFile: file, Can: []Permission{Read}},
		{Name: "sender", PasswordEnv: "SENDER", Can: []Permission{Send}},
	}}, &writes)
	for _, c := range []struct {
		password, method, authorization string
		want                            int
	}{
		{"r", "GET", "", 401},
		{"r", "GET", "Bearer r", 200},
		{"r", "GET", "Basic cmVhZGVyOnI=", 200},
		{"r", "GET", "Basic c2VuZGVyOnI=", 401}, // the reader's password under the sender's name
		{"r", "GET", "Bearer s", 403},
		{"r", "POST", "Bearer r", 403},
		{"r", "POST", "Bearer s", 200},
		{"new", "GET", "Bearer r", 401},
		{"new", "GET", "Bearer new", 200},
		{"", "GET", "Bearer ", 401},
	} {
		err := os.WriteFile(file, []byte(c.password+"\n"), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		if got := status(router, c.method, "/data", "{}", "Authorization", c.authorization); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	if len(writes) != 1 || writes[0].User != "sender" || writes[0].Status != 200 {
		t.Errorf("writes = %+v", writes)
	}
}

func TestWrongCredentialsAreLoggedSparinglyAndNeverShown(t *testing.T) {
	t.Setenv("READER", "right")
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		router := echoRouter(Config{Users: []User{{Name: "reader", PasswordEnv: "READER", Can: []Permission{Read}}}}, nil)
		router.LogRefusals(slog.New(slog.NewTextHandler(&log, nil)))
		status(router, "GET", "/data", "")
		status(router, "GET", "/data", "", "Authorization", "Bearer right")
		for range 11 {
			status(router, "GET", "/data", "", "Authorization", "Bearer guess")
			time.Sleep(time.Second)
		}
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if len(lines) != 2 || !strings.HasSuffix(lines[0], "status=401 requests=1") || !strings.HasSuffix(lines[1], "requests=10") ||
			strings.Contains(log.String(), "guess") {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

func TestWithoutUsers(t *testing.T) {
	router, local := echoRouter(Config{}, new([]Write)), "http://127.0.0.1:1/data"
	for name, c := range map[string]struct{ got, want int }{
		"by address":           {status(router, "GET", local, ""), 200},
		"by another's name":    {status(router, "GET", "http://other.example.com/data", ""), 421},
		"from another's page":  {status(router, "POST", local, "{}", "Sec-Fetch-Site", "cross-site"), 403},
		"a misspelt field":     {status(router, "POST", local, `{"txet": ""}`), 400},
		"two values":           {status(router, "POST", local, `{} {}`), 400},
		"a body past the most": {status(router, "POST", local, strings.Repeat(" ", MaxBodyBytes+1)), 413},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %d, want %d", name, c.got, c.want)
		}
	}
	err := (Config{}).Validate(":19804")
	if err == nil || !strings.Contains(err.Error(), "web.users") {
		t.Errorf("an open listener gave %v", err)
	}
}
