package agent

import (
	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protowire"

	"railscope/fabric"
)

// Notifications are put together from paths that were encoded once. Marshalling generated
// messages, with a map for each key, would cost more than reading the NICs does.

// Field numbers in gnmi.proto.
const (
	responseUpdate        = 1
	notificationTimestamp = 1
	notificationPrefix    = 2
	notificationUpdate    = 4
	notificationDelete    = 5
	updatePath            = 1
	updateValue           = 3
	pathElem              = 3
	pathTarget            = 4
	elemName              = 1
	elemKey               = 2
	entryKey              = 1
	entryValue            = 2
	valueString           = 1
	valueUint             = 3
	valueDouble           = 14
)

func appendField[T string | []byte](b []byte, field protowire.Number, content T) []byte {
	b = protowire.AppendTag(b, field, protowire.BytesType)
	return append(protowire.AppendVarint(b, uint64(len(content))), content...)
}

func encodePath(path fabric.Path) string {
	var b []byte
	for _, e := range path {
		elem := appendField(nil, elemName, e.Name)
		for _, k := range e.Keys {
			elem = appendField(elem, elemKey, appendField(appendField(nil, entryKey, k.Name), entryValue, k.Value))
		}
		b = appendField(b, pathElem, elem)
	}
	return string(b)
}

// notification is an encoded gnmi.Notification.
type notification []byte

func (n notification) start(stamp int64, head, target string) notification {
	n = protowire.AppendTag(n[:0], notificationTimestamp, protowire.VarintType)
	n = protowire.AppendVarint(n, uint64(stamp))
	if target != "" {
		head = string(appendField([]byte(head), pathTarget, target))
	}
	return appendField(n, notificationPrefix, head)
}

func (n notification) withUpdate(l *leaf) notification {
	var valueSpace, updateSpace [192]byte
	value := valueSpace[:0]
	switch l.kind {
	case fabric.Uint:
		value = protowire.AppendVarint(protowire.AppendTag(value, valueUint, protowire.VarintType), l.bits)
	case fabric.Float:
		value = protowire.AppendFixed64(protowire.AppendTag(value, valueDouble, protowire.Fixed64Type), l.bits)
	default:
		value = appendField(value, valueString, l.text)
	}
	return appendField(n, notificationUpdate, appendField(appendField(updateSpace[:0], updatePath, l.tail), updateValue, value))
}

func (n notification) withDelete(l *leaf) notification {
	return appendField(n, notificationDelete, l.tail)
}

// response copies n into a message. Unknown fields are marshalled as they stand.
func (n notification) response() *gnmi.SubscribeResponse {
	response := new(gnmi.SubscribeResponse)
	response.ProtoReflect().SetUnknown(appendField(make([]byte, 0, len(n)+8), responseUpdate, []byte(n)))
	return response
}
