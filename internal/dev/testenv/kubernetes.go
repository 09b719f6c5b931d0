//go:build servers

package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Kubernetes is a real kube-apiserver and etcd on loopback, which last as long as the test.
// No controller, scheduler or kubelet runs: the test plays their parts.
type Kubernetes struct {
	// Kubeconfig is an administrator's. Unprivileged is that of the user "railscope", who has no rights until given some.
	Kubeconfig, Unprivileged string

	address, folder, token string
	args                   []string
	server                 *exec.Cmd
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
"clusters": [{"name": "test", "cluster": {"server": "https://%s", "certificate-authority": "apiserver.crt"}}],
"users": [{"name": "test", "user": {"token": %q}}], "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`

// StartKubernetes starts a cluster with these nodes, and returns once it takes pods.
func StartKubernetes(t testing.TB, nodes ...string) *Kubernetes {
	t.Helper()
	k := &Kubernetes{address: FreeAddress(t), folder: t.TempDir(), token: rand.Text()}
	etcd, peer := "http://"+FreeAddress(t), "http://"+FreeAddress(t)
	Serve(t, etcd+"/health", Program(t, "etcd"), "--data-dir="+t.TempDir(), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := k.write(t, "key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	other := rand.Text()
	k.Kubeconfig = k.write(t, "kubeconfig", fmt.Sprintf(kubeconfig, k.address, k.token))
	k.Unprivileged = k.write(t, "unprivileged", fmt.Sprintf(kubeconfig, k.address, other))
	k.args = []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + portOf(k.address),
		"--cert-dir=" + k.folder, "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none",
		"--token-auth-file=" + k.write(t, "tokens", k.token+",admin,admin,system:masters\n"+other+",railscope,railscope\n"),
		"--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}
	t.Cleanup(func() {
		k.StopAPIServer()
		output, err := os.ReadFile(filepath.Join(k.folder, "log"))
		if err == nil && t.Failed() {
			t.Logf("kube-apiserver said:\n%s", output[max(0, len(output)-1000):])
		}
	})
	k.StartAPIServer(t)
	for _, node := range nodes {
		k.Do(t, "POST", "/api/v1/nodes", fmt.Sprintf(`{"metadata": {"name": %q}, "status": {"conditions": [{"type": "Ready", "status": "True"}],
			"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}}`, node))
	}
	return k
}

// StopAPIServer kills kube-apiserver. etcd keeps the objects.
func (k *Kubernetes) StopAPIServer() {
	if k.server != nil {
		_ = k.server.Process.Kill() // it may have ended already
		_ = k.server.Wait()
		k.server = nil
	}
}

// StartAPIServer starts kube-apiserver again, on the same address.
func (k *Kubernetes) StartAPIServer(t testing.TB) {
	t.Helper()
	log, err := os.Create(filepath.Join(k.folder, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server := exec.Command(Program(t, "kube-apiserver"), k.args...)
	server.Stdout, server.Stderr = log, log
	err = server.Start()
	if err != nil {
		t.Fatal(err)
	}
	k.server = server
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		Eventually(t, func() error {
			_, err := k.do("GET", path, "")
			return err
		})
	}
}

// RunPod puts a running pod on a node, in the namespace "default". labels is a JSON object.
func (k *Kubernetes) RunPod(t testing.TB, name, node, labels string) {
	t.Helper()
	const pods = "/api/v1/namespaces/default/pods"
	k.Do(t, "POST", pods, fmt.Sprintf(`{"metadata": {"name": %q, "labels": %s}, "spec": {"nodeName": %q,
		"containers": [{"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 8}}}]}}`, name, labels, node))
	k.Do(t, "PATCH", pods+"/"+name+"/status", `{"status": {"phase": "Running"}}`)
}

// Do sends JSON as the administrator, a PATCH as a merge patch, and returns the answer. It fails the test on a refusal.
func (k *Kubernetes) Do(t testing.TB, method, path, body string) []byte {
	t.Helper()
	answer, err := k.do(method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func (k *Kubernetes) do(method, path, body string) ([]byte, error) {
	certificate, err := os.ReadFile(filepath.Join(k.folder, "apiserver.crt"))
	if err != nil {
		return nil, err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(certificate)
	request, err := http.NewRequest(method, "https://"+k.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+k.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (k *Kubernetes) write(t testing.TB, name, text string) string {
	path := filepath.Join(k.folder, name)
	err := os.WriteFile(path, []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
