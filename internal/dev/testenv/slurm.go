//go:build servers

package testenv

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Slurm is a real cluster named "test" on loopback, which lasts as long as the test. It needs root.
// Each node has a slurmd of its own, 8 CPUs and 8 make-believe GPUs.
type Slurm struct {
	// Conf is what SLURM_CONF must be set to.
	Conf string

	folder         string
	stopController func()
}

const slurmConf = `ClusterName=test
SlurmctldHost=HOST(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=DIR/munge.sock
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key=DIR/key
StateSaveLocation=DIR/state
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdSpoolDir=DIR/spool-%n
SlurmdPidFile=DIR/slurmd-%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
GresTypes=gpu
MessageTimeout=5
ReturnToService=2
MailProg=/bin/true
PartitionName=main Nodes=ALL Default=YES
`

const slurmdbdConf = `DbdHost=HOST
DbdAddr=127.0.0.1
SlurmUser=root
CommunicationParameters=NoInAddrAny
AuthInfo=socket=DIR/munge.sock
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key=DIR/key
PidFile=DIR/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
`

// StartSlurm starts a cluster without accounting, and returns once its nodes are idle.
func StartSlurm(t testing.TB, nodes ...string) *Slurm {
	t.Helper()
	s := newSlurm(t)
	s.start(t, "", nodes)
	return s
}

// StartSlurmWithAccounting also starts slurmdbd and its MariaDB, which takes some seconds more.
func StartSlurmWithAccounting(t testing.TB, nodes ...string) *Slurm {
	t.Helper()
	s := newSlurm(t)
	database, accounting := FreeAddress(t), FreeAddress(t)
	err := os.Mkdir(s.path("mariadb"), 0o700)
	if err != nil {
		t.Fatal(err)
	}
	runDaemon(t, nil, "mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--datadir="+s.path("mariadb"),
		"--socket="+s.path("mariadb.sock"), "--bind-address=127.0.0.1", "--port="+portOf(database),
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync")
	awaitListener(t, "tcp", database)
	s.write(t, "slurmdbd.conf", slurmdbdConf+"DbdPort="+portOf(accounting)+"\nStoragePort="+portOf(database)+"\n")
	runDaemon(t, s.env(), "slurmdbd", "-D")
	awaitListener(t, "tcp", accounting)
	s.start(t, "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1\nAccountingStorageTRES=gres/gpu\n"+
		"AccountingStoragePass=DIR/munge.sock\nAccountingStoragePort="+portOf(accounting)+"\n", nodes)
	return s
}

func newSlurm(t testing.TB) *Slurm {
	folder, err := os.MkdirTemp("", "slurm") // t.TempDir can be too long for the path of a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	s := &Slurm{folder: folder, Conf: filepath.Join(folder, "slurm.conf")}
	s.write(t, "key", rand.Text()+rand.Text())
	runDaemon(t, nil, "munged", "--foreground", "--force", "--key-file="+s.path("key"), "--socket="+s.path("munge.sock"),
		"--pid-file="+s.path("munge.pid"), "--seed-file="+s.path("munge.seed"))
	awaitListener(t, "unix", s.path("munge.sock"))
	return s
}

func (s *Slurm) start(t testing.TB, conf string, nodes []string) {
	conf += slurmConf + "SlurmctldPort=" + portOf(FreeAddress(t)) + "\n"
	for _, node := range nodes {
		conf += "NodeName=" + node + " NodeHostname=HOST NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:8 Port=" + portOf(FreeAddress(t)) + "\n"
	}
	s.write(t, "slurm.conf", conf)
	s.write(t, "gres.conf", "Name=gpu File=DIR/gpu[0-7]\n")
	for gpu := range 8 {
		s.write(t, fmt.Sprint("gpu", gpu), "")
	}
	s.StartController(t)
	for _, node := range nodes {
		runDaemon(t, s.env(), "slurmd", "-D", "-N", node)
	}
	s.await(t, strings.Repeat("idle\n", len(nodes)), "sinfo", "--noheader", "--Node", "--format=%T")
	t.Cleanup(func() { // a job's processes would outlive their slurmd
		if s.stopController == nil {
			s.StartController(t)
		}
		s.Run(t, "scancel", "--user=root")
		s.await(t, "", "squeue", "--noheader")
	})
}

// StopController ends slurmctld, which saves its state. Jobs keep running.
func (s *Slurm) StopController() {
	s.stopController()
	s.stopController = nil
}

// StartController starts slurmctld again. Give it the test that started the cluster.
func (s *Slurm) StartController(t testing.TB) {
	t.Helper()
	first := !s.exists("state")
	var show func()
	s.stopController, show = startDaemon(t, s.env(), "slurmctld", "-D")
	t.Cleanup(show)
	if first { // whichever one runs at the end must outlast the cleanup of jobs
		t.Cleanup(func() {
			if s.stopController != nil {
				s.StopController()
			}
		})
	}
	Eventually(t, func() error {
		_, err := s.output(t, "squeue")
		return err
	})
}

// StartREST starts slurmrestd on a loopback address or on unix:PATH, and returns a file with a token of root's.
func (s *Slurm) StartREST(t testing.TB, address string) (tokenFile string) {
	t.Helper()
	s.write(t, "token", s.Run(t, "scontrol", "token")+"\n")
	// slurmrestd will not serve as root, and every file of the cluster is root's.
	for path, mode := range map[string]os.FileMode{s.folder: 0o755, s.Conf: 0o644} {
		err := os.Chmod(path, mode)
		if err != nil {
			t.Fatal(err)
		}
	}
	runDaemon(t, append(s.env(), "SLURM_JWT=daemon"), "slurmrestd", "-a", "rest_auth/jwt", "-u", "nobody", "-g", "nogroup", address)
	if socket, ok := strings.CutPrefix(address, "unix:"); ok {
		awaitListener(t, "unix", socket)
	} else {
		awaitListener(t, "tcp", address)
	}
	return s.path("token")
}

// Submit queues a shell command with sbatch's options, such as "--nodelist=gpu01", and returns the job's ID.
func (s *Slurm) Submit(t testing.TB, command string, options ...string) string {
	t.Helper()
	return s.Run(t, "sbatch", append([]string{"--parsable", "--output=/dev/null", "--chdir=" + s.folder, "--wrap=" + command}, options...)...)
}

// Run runs one of Slurm's commands and returns what it printed, trimmed. It fails the test if the command fails.
func (s *Slurm) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := s.output(t, program, args...)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(output)
}

func (s *Slurm) await(t testing.TB, want, program string, args ...string) {
	Eventually(t, func() error {
		output, err := s.output(t, program, args...)
		if err == nil && output != want {
			return fmt.Errorf("%s says %q, not %q", program, output, want)
		}
		return err
	})
}

func (s *Slurm) output(t testing.TB, program string, args ...string) (string, error) {
	var complaint strings.Builder
	command := exec.Command(Program(t, program), args...)
	command.Env, command.Stderr, command.Dir = s.env(), &complaint, s.folder // a resize leaves scripts behind
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %q: %w: %s", program, args, err, &complaint)
	}
	return string(output), nil
}

func (s *Slurm) env() []string           { return []string{"SLURM_CONF=" + s.Conf, "PATH=" + os.Getenv("PATH")} }
func (s *Slurm) path(name string) string { return filepath.Join(s.folder, name) }

func (s *Slurm) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s *Slurm) write(t testing.TB, name, text string) {
	text = strings.NewReplacer("=HOST", "=localhost", "=DIR/", "="+s.folder+"/").Replace(text)
	err := os.WriteFile(s.path(name), []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
}

func runDaemon(t testing.TB, env []string, name string, args ...string) {
	stop, show := startDaemon(t, env, name, args...)
	t.Cleanup(show)
	t.Cleanup(stop)
}

// startDaemon returns a function that ends the server, and one that shows the end of its output if the test has failed.
// Slurm listens on the address of the host's name, so servers get a UTS namespace in which that is localhost.
func startDaemon(t testing.TB, env []string, name string, args ...string) (stop, show func()) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command("unshare", append([]string{"--uts", "sh", "-c", `hostname localhost && exec "$@"`, "sh", Program(t, name)}, args...)...)
	command.Env, command.Stdout, command.Stderr = env, log, log
	err = command.Start()
	if err != nil {
		t.Fatal(err)
	}
	stop = func() {
		_ = command.Process.Signal(syscall.SIGTERM) // it may have ended already
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait() // how it ends does not matter
	}
	return stop, func() {
		output, err := os.ReadFile(log.Name())
		if err == nil && t.Failed() {
			t.Logf("%s said:\n%s", name, output[max(0, len(output)-1000):])
		}
	}
}

func awaitListener(t testing.TB, network, address string) {
	Eventually(t, func() error {
		conn, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }
