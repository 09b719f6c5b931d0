//go:build servers

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	savedsql "railscope/dashboards/sql"
	"railscope/fabric"
	"railscope/internal/dev/testenv"
	"railscope/store"
)

func dashboardsConnect(t testing.TB, address string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), address)
	alertsMust(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func dashboardsExec(t testing.TB, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(context.Background(), sql) // cleanups use this too
	alertsMust(t, err)
}

// dashboardsChangeSetting stores a changed setting, which the demo lacks.
func dashboardsChangeSetting(t testing.TB, address string) {
	history, err := store.Open(store.Config{URL: address}, t.TempDir(), slog.New(slog.DiscardHandler))
	alertsMust(t, err)
	setting := func(value string, ago fabric.Time) fabric.FactChange {
		return fabric.FactChange{Time: fabric.Now() - ago, Fact: fabric.Fact{PortID: fabric.PortID{Device: "leaf99"}, Name: fabric.QoSECN, Value: value}}
	}
	changed := &fabric.Batch{Facts: []fabric.FactChange{setting("3", 2*fabric.Hour), setting("none", fabric.Hour)}}
	alertsMust(t, errors.Join(history.Append(changed), history.Drain(t.Context()), history.Close()))
}

// dashboardsMakeRole runs the shipped script in psql, for a role of another name.
func dashboardsMakeRole(t testing.TB, address, role string) (output []byte, err error) {
	script, err := os.ReadFile(alertsShipped(t, "grafana/reader-role.sql"))
	alertsMust(t, err)
	psql := exec.CommandContext(t.Context(), testenv.Program(t, "psql"), "-f", "-", address)
	psql.Stdin = strings.NewReader(strings.ReplaceAll(string(script), "railscope_reader", role))
	return psql.CombinedOutput()
}

// dashboardsWithRole connects to a database as its owner, and as the shipped role.
func dashboardsWithRole(t testing.TB, address string) (owner, reader *pgx.Conn) {
	role, password := "reader_"+strings.ToLower(rand.Text()), rand.Text() // roles are shared by the whole server
	owner = dashboardsConnect(t, address)
	for range 2 {
		output, err := dashboardsMakeRole(t, address, role)
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	t.Cleanup(func() { dashboardsExec(t, owner, "DROP OWNED BY "+role+"; DROP ROLE "+role) })
	dashboardsExec(t, owner, "ALTER ROLE "+role+" PASSWORD '"+password+"'")
	asRole, err := url.Parse(address)
	alertsMust(t, err)
	asRole.User = url.UserPassword(role, password)
	return owner, dashboardsConnect(t, asRole.String())
}

// dashboardsStartDemo returns once the demo has made its history, which on a busy machine outlasts testenv.Serve's patience.
func dashboardsStartDemo(t testing.TB, config string, flags ...string) {
	demo := exec.CommandContext(t.Context(), testenv.Railscope(t), append([]string{"demo", "--config", config}, flags...)...)
	demo.Stderr = t.Output()
	output, err := demo.StdoutPipe()
	alertsMust(t, err)
	alertsMust(t, demo.Start())
	t.Cleanup(func() { _ = demo.Wait() }) // it ends by being killed
	for lines := bufio.NewScanner(output); !strings.Contains(lines.Text(), "/metrics"); {
		if !lines.Scan() {
			t.Fatal("the demo ended without naming its metrics")
		}
	}
}

// dashboardsDemo runs the demo until its storm is in Prometheus and in the database.
func dashboardsDemo(t testing.TB) (view grafanaView, owner *pgx.Conn) {
	database := testenv.Postgres(t)
	address, config := testenv.FreeAddress(t), filepath.Join(t.TempDir(), "railscope.yaml")
	alertsMust(t, os.WriteFile(config, fmt.Appendf(nil, "listen: %s\nstore: {url: %q}\n", address, database), 0o600))
	dashboardsStartDemo(t, config)
	dashboardsChangeSetting(t, database)
	owner, reader := dashboardsWithRole(t, database)
	prometheus := testenv.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 5s}
scrape_configs: [{job_name: pod, static_configs: [{targets: [%q]}]}]`, address))
	prometheus.Await(t, `count(group by (device) (count_over_time(railscope_optic_rx_power_dbm{device=~"gpu07|leaf04"}[1m]) > 1)) == 2`)
	stormSeen := prometheus.Await(t, `timestamp(railscope_incident_active{device="gpu07"})`)[0].Value
	testenv.Eventually(t, func() error {
		return reader.QueryRow(t.Context(), "SELECT FROM incident_jobs WHERE job_id = '4105'").Scan()
	})
	return grafanaView{prometheus: prometheus.Address, database: reader, to: time.Now(), scraped: float64(stormSeen)}, owner
}

// The two ends of the demo's storm. Some panels are for switches and some for NICs.
var dashboardsPorts = []map[string]string{{"device": "gpu07", "port": "eth3"}, {"device": "leaf04", "port": "swp7"}}

func TestRealEveryDashboardQueryHasData(t *testing.T) {
	t.Parallel()
	view, _ := dashboardsDemo(t)
	queries := 0
	for _, board := range grafanaBoards(t) {
		for _, span := range []time.Duration{6 * time.Hour, 30 * 24 * time.Hour} { // samples, and hourly rollups
			view.from = view.to.Add(-span)
			host, leaf := view, view
			host.choose(t, board, dashboardsPorts[0])
			leaf.choose(t, board, dashboardsPorts[1])
			for _, panel := range board.queried() {
				for _, target := range panel.Targets {
					queries++
					if !host.hasData(t, panel, target) && !leaf.hasData(t, panel, target) {
						t.Errorf("%s: %q is empty over %s:\n%s", board.Title, panel.Title, span, target.Expr+target.RawSQL)
					}
				}
			}
		}
	}
	t.Logf("%d queries, over two ranges", queries/2)
	for _, saved := range savedsql.All() {
		if !view.hasRows(t, saved.SQL, false) {
			t.Errorf("the saved query %s has no rows", saved.Name)
		}
	}
}

func TestRealReaderRoleReadsNewViewsAndWritesNothing(t *testing.T) {
	database := testenv.Postgres(t)
	dashboardsChangeSetting(t, database)
	owner, reader := dashboardsWithRole(t, database)
	dashboardsExec(t, owner, "CREATE VIEW later AS SELECT * FROM port_samples")
	dashboardsExec(t, reader, "SELECT FROM later")
	dashboardsExec(t, reader, "SET default_transaction_read_only = off") // any user may, so privileges must hold by themselves
	for _, write := range []string{
		"DELETE FROM port_rows", "TRUNCATE incident_records", "UPDATE incident_jobs SET job_id = ''",
		"INSERT INTO port_names (device, port) VALUES ('a', 'b')", "DROP VIEW jobs", "CREATE TABLE mine (n int)",
	} {
		const insufficientPrivilege = "42501"
		_, err := reader.Exec(t.Context(), write)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != insufficientPrivilege {
			t.Errorf("%s: %v", write, err)
		}
	}
}

// Managed PostgreSQL gives its customers an administrator who may make roles, and no superuser.
func TestRealReaderRoleNeedsNoSuperuser(t *testing.T) {
	database, err := url.Parse(testenv.Postgres(t))
	alertsMust(t, err)
	superuser, prefix, password := dashboardsConnect(t, database.String()), "r"+strings.ToLower(rand.Text()), rand.Text()
	as := func(role string) string {
		address := *database
		address.User = url.UserPassword(prefix+role, password)
		return address.String()
	}
	named := strings.NewReplacer("@", prefix, "{password}", password, "{database}", database.Path[1:]).Replace
	dashboardsExec(t, superuser, named("CREATE ROLE @admin LOGIN CREATEROLE PASSWORD '{password}'; CREATE ROLE @guest LOGIN PASSWORD '{password}'"))
	admin := dashboardsConnect(t, as("admin"))
	dashboardsExec(t, admin, named("CREATE ROLE @owner LOGIN PASSWORD '{password}'"))
	dashboardsExec(t, superuser, named("ALTER DATABASE {database} OWNER TO @owner"))
	t.Cleanup(func() {
		dashboardsExec(t, superuser, named("ALTER DATABASE {database} OWNER TO CURRENT_USER; DROP OWNED BY @reader, @owner CASCADE; DROP ROLE @reader, @owner, @guest, @admin"))
	})
	dashboardsChangeSetting(t, as("owner"))

	output, err := dashboardsMakeRole(t, as("guest"), prefix+"reader")
	if err == nil {
		t.Errorf("psql succeeds for a user who may make no role: %s", output)
	}
	output, err = dashboardsMakeRole(t, as("admin"), prefix+"reader")
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	dashboardsExec(t, admin, named("ALTER ROLE @reader PASSWORD '{password}'"))
	dashboardsExec(t, dashboardsConnect(t, as("owner")), "CREATE VIEW later AS SELECT * FROM port_samples")
	dashboardsExec(t, dashboardsConnect(t, as("reader")), "SELECT FROM port_samples, later")
	_, err = admin.Exec(t.Context(), "DELETE FROM port_rows")
	if err == nil {
		t.Error("the administrator has kept the owner's rights")
	}
}

func TestRealDashboardsLinkToThePublishedPage(t *testing.T) {
	t.Parallel()
	var jobs []string
	want := map[string]string{}
	for job, external := range map[string]string{"plain": "", "published": "https://railscope.example.com"} {
		address, config := testenv.FreeAddress(t), filepath.Join(t.TempDir(), "railscope.yaml")
		text := fmt.Appendf(nil, "listen: %s\ndata_dir: %q\nweb: {external_url: %q}\n", address, t.TempDir(), external)
		alertsMust(t, os.WriteFile(config, text, 0o600))
		testenv.Serve(t, "http://"+address+"/metrics", testenv.Railscope(t), "run", "--config", config)
		jobs = append(jobs, fmt.Sprintf("{job_name: %s, static_configs: [{targets: [%q]}]}", job, address))
		want[job] = cmp.Or(external, "http://"+address)
	}
	prometheus := testenv.StartPrometheus(t, "global: {scrape_interval: 1s}\nscrape_configs: ["+strings.Join(jobs, ", ")+"]")
	seen := prometheus.Await(t, "max(timestamp(railscope_build_info)) and count(railscope_build_info) == 2")[0].Value
	view := grafanaView{prometheus: prometheus.Address, scraped: float64(seen) + 0.001}
	board := grafanaBoards(t)[0]
	board.Templating.List = board.Templating.List[:4] // up to the web page
	for job, page := range want {
		view.choose(t, board, map[string]string{"fabric": job})
		if got := view.variables["web"][0]; got != page {
			t.Errorf("%s links to %s, want %s", job, got, page)
		}
	}
}
