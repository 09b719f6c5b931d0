package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/util/yaml"

	"railscope/sources"
)

const maxSavedBytes = 64 << 20

// ReadDevices gives the devices in a saved ResourceSlice or ResourceClaim, or a list of them, in YAML or JSON;
// or in a Multus network-status annotation. Data of another kind gives sources.ErrOtherFormat.
func ReadDevices(data []byte) ([]Device, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	multus := bytes.HasPrefix(data, []byte("[")) && bytes.Contains(data, []byte(`"device-info"`))
	switch {
	case !multus && !bytes.Contains(data, []byte("resource.k8s.io/")):
		return nil, sources.ErrOtherFormat
	case len(data) > maxSavedBytes:
		return nil, fmt.Errorf("it is larger than %d MiB; save fewer objects", maxSavedBytes>>20)
	case multus:
		return multusDevices(string(data))
	}
	data, err := yaml.ToJSON(data)
	if err != nil {
		return nil, err
	}
	var saved struct{ Items []json.RawMessage }
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, sources.ErrOtherFormat
	}
	var devices []Device
	for _, object := range append(saved.Items, data) {
		found, err := objectDevices(object)
		if err != nil {
			return nil, err
		}
		devices = append(devices, found...)
	}
	return devices, nil
}

// objectDevices goes by an object's fields, because the items of a list may have no kind.
func objectDevices(data []byte) (devices []Device, err error) {
	var c claim
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, err
	}
	for _, holder := range c.Status.ReservedFor {
		for _, id := range c.Status.Allocation.Devices.Results {
			devices = append(devices, Device{Name: id.Device, Node: c.node(), Pod: c.Metadata.Namespace + "/" + holder.Name, GPU: id.gpu()})
		}
	}
	var s slice
	if err := json.Unmarshal(data, &s); err != nil && s.Spec.Driver != "" {
		return nil, err
	}
	s.each(func(_ deviceID, d Device) { devices = append(devices, d) })
	return devices, nil
}
