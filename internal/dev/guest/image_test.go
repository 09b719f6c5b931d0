//go:build guest

package guest

import (
	"os"
	"strings"
	"testing"

	"railscope/internal/operate/health"
)

// buildImage builds the Dockerfile's last stage. The first needs the network, so the debs' programs stand in for what it makes.
func (m *machine) buildImage() {
	m.t.Helper()
	dockerfile, err := os.ReadFile("../../../deploy/Dockerfile")
	m.must(err)
	lastStage := string(dockerfile)[strings.LastIndex(string(dockerfile), "\nFROM "):]
	_, err = m.try(`rm -rf image
		mkdir -p image/context image/build/{data,out/usr/bin}
		cat >image/context/Dockerfile
		ln /usr/bin/railscope /usr/bin/railscope-agent image/build/out/usr/bin
		install -d -m 1777 image/build/out/tmp
		podman build --quiet --layers=false --network=none --pull=never --build-context build=image/build --tag railscope image/context`,
		strings.NewReader(lastStage))
	m.must(err)
}

func TestGuestTheImageRunsAgentAndCollector(t *testing.T) {
	m := newSite(t)
	m.buildImage()
	m.addRDMA(0)
	m.addRDMA(1)
	m.startLLDP()

	t.Cleanup(func() {
		_, err := m.try("podman rm --force --all --volumes", nil)
		if err != nil {
			t.Error(err)
		}
	})
	const confined = "podman run --detach --pull=never --network=host --read-only --cap-drop=all --security-opt=no-new-privileges "
	// The mounts and groups are those of the Helm chart's agent.lldpGroups.
	m.run(confined + `--name=agent --entrypoint=railscope-agent \
		-v /usr/sbin/lldpcli:/usr/bin/lldpcli:ro -v /usr/lib:/usr/lib:ro -v /usr/lib:/lib:ro -v /usr/lib64:/lib64:ro \
		-v /run/lldpd.socket:/run/lldpd.socket -v /run/lldpd.socket:/var/run/lldpd.socket \
		--group-add "$(stat -c %g /usr/sbin/lldpcli)" --group-add "$(stat -c %g /run/lldpd.socket)" railscope`)
	m.run(confined + "--name=collector -v /etc/railscope:/etc/railscope:ro -v /var/lib/railscope railscope")
	m.awaitReading()
	m.awaitNeighbours()
	m.expect("ps -o uid= -C railscope,railscope-agent | xargs", "65532 65532")

	m.startTraffic(patientSender)
	m.stopTraffic()
	m.awaitHealth(health.Healthy)
	m.awaitEqualSums("podman exec --env RAILSCOPE_CONFIG=" + config + " collector railscope")

	m.run("podman stop --time=120 collector agent")
	m.expect("podman inspect --format '{{.State.ExitCode}}' collector agent", "0\n0")
}
