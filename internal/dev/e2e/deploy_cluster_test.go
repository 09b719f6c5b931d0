//go:build servers

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"railscope/internal/dev/testenv"
)

const (
	chartFolder    = "../../../deploy/helm/railscope"
	chartNamespace = "/namespaces/fabric"
)

// A chartCluster is a real API server with the chart in it. The test plays the kubelet.
type chartCluster struct{ *testenv.Kubernetes }

type chartProbe struct{ HTTPGet struct{ Path, Scheme string } }

type chartPod struct {
	ServiceAccountName string
	Containers         []struct {
		Args                          []string
		VolumeMounts                  []struct{ Name, MountPath string }
		LivenessProbe, ReadinessProbe chartProbe
	}
	Volumes []struct {
		Name      string
		ConfigMap struct{ Name string }
		Secret    struct{ SecretName string }
	}
}

func chartGet[T any](t *testing.T, c chartCluster, method, path, body string) (object T) {
	t.Helper()
	deployMust(t, json.Unmarshal(c.Do(t, method, path, body), &object))
	return object
}

func chartHelm(t *testing.T, args ...string) []string {
	return append([]string{"HOME=" + t.TempDir(), testenv.Program(t, "helm")}, args...)
}

func (c chartCluster) install(t *testing.T, values string, args ...string) {
	t.Helper()
	deployRun(t, "env", chartHelm(t, append([]string{"upgrade", "--install", "railscope", chartFolder, "--namespace=fabric", "--kubeconfig", c.Kubeconfig,
		"--values", deployWrite(t, filepath.Join(t.TempDir(), "values.yaml"), values)}, args...)...)...)
}

// addOperatorKinds stands in for the Prometheus Operator's definitions, with no schema.
func (c chartCluster) addOperatorKinds(t *testing.T) {
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		c.Do(t, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{"metadata": {"name": "%[1]ss.monitoring.coreos.com"},
			"spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"plural": "%[1]ss", "kind": %[2]q}, "versions": [{"name": "v1",
			"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`,
			strings.ToLower(kind), kind))
	}
}

func (c chartCluster) secret(t *testing.T, name string) map[string][]byte {
	return chartGet[struct{ Data map[string][]byte }](t, c, "GET", "/api/v1"+chartNamespace+"/secrets/"+name, "").Data
}

func (c chartCluster) configMap(t *testing.T, name string) map[string]string {
	return chartGet[struct{ Data map[string]string }](t, c, "GET", "/api/v1"+chartNamespace+"/configmaps/"+name, "").Data
}

// pod returns the spec of a workload's pods, and the same as JSON.
func (c chartCluster) pod(t *testing.T, workload string) (pod chartPod, text string) {
	spec := chartGet[struct {
		Spec struct {
			Template struct{ Spec json.RawMessage }
		}
	}](t, c, "GET", "/apis/apps/v1"+chartNamespace+"/"+workload, "").Spec.Template.Spec
	deployMust(t, json.Unmarshal(spec, &pod))
	return pod, string(spec)
}

// mount writes a pod's volumes into folders, and returns its container's arguments with paths and addresses replaced.
func (c chartCluster) mount(t *testing.T, pod chartPod, here ...string) (args []string) {
	root := t.TempDir()
	for _, mount := range pod.Containers[0].VolumeMounts {
		here = append(here, mount.MountPath, filepath.Join(root, mount.Name))
	}
	replacer := strings.NewReplacer(here...)
	for _, volume := range pod.Volumes {
		if name := volume.Secret.SecretName; name != "" {
			for key, data := range c.secret(t, name) {
				deployWrite(t, filepath.Join(root, volume.Name, key), string(data))
			}
		}
		if name := volume.ConfigMap.Name; name != "" {
			for key, text := range c.configMap(t, name) {
				deployWrite(t, filepath.Join(root, volume.Name, key), replacer.Replace(text))
			}
		}
	}
	for _, arg := range pod.Containers[0].Args {
		args = append(args, replacer.Replace(arg))
	}
	return args
}

// kubeconfig has a token of a service account.
func (c chartCluster) kubeconfig(t *testing.T, account string) string {
	token := chartGet[struct{ Status struct{ Token string } }](t, c, "POST", "/api/v1"+chartNamespace+"/serviceaccounts/"+account+"/token", "{}").Status.Token
	text := regexp.MustCompile(`"token": "\w+"`).ReplaceAllLiteralString(deployRead(t, c.Kubeconfig), `"token": "`+token+`"`)
	if !strings.Contains(text, token) {
		t.Fatal("the kubeconfig still has the administrator's token")
	}
	return deployWrite(t, c.Kubeconfig+"-"+account, text)
}

// awaitRights waits until the collector's account has these rights, each a verb and a resource, or until it has none of them.
func (c chartCluster) awaitRights(t *testing.T, want bool, rights ...string) {
	t.Helper()
	for _, right := range rights {
		verb, resource, _ := strings.Cut(right, " ")
		resource, part, _ := strings.Cut(resource, "/")
		testenv.Eventually(t, func() error {
			review := chartGet[struct{ Status struct{ Allowed bool } }](t, c, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", fmt.Sprintf(
				`{"spec": {"user": "system:serviceaccount:fabric:railscope", "resourceAttributes": {"verb": %q, "resource": %q, "subresource": %q}}}`, verb, resource, part))
			if review.Status.Allowed != want {
				return fmt.Errorf("the right to %s is %v", right, !want)
			}
			return nil
		})
	}
}
