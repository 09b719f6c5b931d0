package kubernetes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"k8s.io/apimachinery/pkg/util/yaml"

	"railscope/internal/support/usertext"
	"railscope/sources"
)

const maxSavedBytes = 64 << 20

// savedObject finds the objects that can name devices.
var savedObject = regexp.MustCompile(`resource\.k8s\.io/|k8s\.v1\.cni\.cncf\.io/|\bkind"?\s*:\s*["']?Pod(List)?\b`)

// ReadDevices gives the devices in saved Pods, ResourceSlices and ResourceClaims, in YAML or JSON: one, a list, or
// several documents. It also takes a Multus network-status annotation. Data of another kind gives sources.ErrOtherFormat.
func ReadDevices(data []byte) ([]Device, error) {
	data = bytes.TrimSpace(usertext.Decode(data))
	multus := bytes.HasPrefix(data, []byte("[")) && bytes.Contains(data, []byte(`"device-info"`))
	switch {
	case !multus && !savedObject.Match(data[:min(len(data), maxSavedBytes)]):
		return nil, sources.ErrOtherFormat
	case len(data) > maxSavedBytes:
		return nil, fmt.Errorf("it is larger than %d MiB; save fewer objects", maxSavedBytes>>20)
	case multus:
		return multusDevices(string(data))
	}
	var devices []Device
	documents := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), len(data))
	for n := 1; ; n++ {
		var document json.RawMessage
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return devices, nil
		}
		if err != nil {
			return nil, fmt.Errorf("document %d of the Kubernetes objects: %w; save them again with kubectl get -o yaml", n, err)
		}
		found, err := documentDevices(document)
		if err != nil {
			return nil, err
		}
		devices = append(devices, found...)
	}
}

// documentDevices takes an object, a List, or the items of one.
func documentDevices(document json.RawMessage) (devices []Device, err error) {
	var list struct{ Items []json.RawMessage }
	switch {
	case len(document) == 0:
	case document[0] == '[':
		err = json.Unmarshal(document, &list.Items)
	default:
		err = json.Unmarshal(document, &list)
		list.Items = append(list.Items, document)
	}
	if err != nil {
		return nil, sources.ErrOtherFormat
	}
	for _, object := range list.Items {
		held, err := podDevices(object)
		if err != nil {
			return nil, err
		}
		found, err := objectDevices(object)
		if err != nil {
			return nil, err
		}
		devices = append(append(devices, held...), found...)
	}
	return devices, nil
}

// podDevices gives the NICs that Multus has noted on a pod.
func podDevices(data []byte) ([]Device, error) {
	var saved struct {
		Metadata struct {
			Name, Namespace string
			Annotations     map[string]string
		}
		Spec struct{ NodeName string }
	}
	err := json.Unmarshal(data, &saved)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(saved.Metadata.Namespace, "default") + "/" + saved.Metadata.Name
	p := pod{Metadata: metadata{Annotations: saved.Metadata.Annotations}}
	devices, err := multusDevices(p.networkStatus())
	if err != nil {
		return nil, fmt.Errorf("pod %s: %w", name, err)
	}
	for i := range devices {
		devices[i].Node, devices[i].Pod = saved.Spec.NodeName, name
	}
	return devices, nil
}

// objectDevices goes by an object's fields, because the items of a list may have no kind.
func objectDevices(data []byte) (devices []Device, err error) {
	var c resourceClaim
	err = json.Unmarshal(data, &c)
	if err != nil {
		return nil, err
	}
	for _, holder := range c.Status.ReservedFor {
		for _, id := range c.Status.Allocation.Devices.Results {
			devices = append(devices, Device{Name: id.Device, Node: c.node(), Pod: c.Metadata.Namespace + "/" + holder.Name, GPU: id.gpu()})
		}
	}
	var s slice
	err = json.Unmarshal(data, &s)
	if err != nil && s.Spec.Driver != "" {
		return nil, err
	}
	s.each(func(_ deviceID, d Device) { devices = append(devices, d) })
	return devices, nil
}
