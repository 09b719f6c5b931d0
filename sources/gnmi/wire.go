package gnmi

import "google.golang.org/protobuf/encoding/protowire"

// Tags of gnmi.proto: a field's number, then three bits of wire type.
const (
	varint  = uint64(protowire.VarintType)
	fixed32 = uint64(protowire.Fixed32Type)
	fixed64 = uint64(protowire.Fixed64Type)
	sized   = uint64(protowire.BytesType)

	tagNotification = 1<<3 | sized
	tagSync         = 3<<3 | varint
	tagExtension    = 5<<3 | sized

	tagTimestamp = 1<<3 | varint
	tagPrefix    = 2<<3 | sized
	tagUpdate    = 4<<3 | sized
	tagDelete    = 5<<3 | sized
	tagAtomic    = 6<<3 | varint

	tagPath       = 1<<3 | sized
	tagVal        = 3<<3 | sized
	tagDuplicates = 4<<3 | varint

	tagOrigin   = 2<<3 | sized
	tagElem     = 3<<3 | sized
	tagTarget   = 4<<3 | sized
	tagName     = 1<<3 | sized // of an element, and of a key
	tagKey      = 2<<3 | sized
	tagKeyValue = 2<<3 | sized

	tagString   = 1<<3 | sized
	tagInt      = 2<<3 | varint
	tagUint     = 3<<3 | varint
	tagBool     = 4<<3 | varint
	tagBytes    = 5<<3 | sized
	tagFloat    = 6<<3 | fixed32
	tagDecimal  = 7<<3 | sized
	tagLeafList = 8<<3 | sized
	tagAny      = 9<<3 | sized
	tagJSON     = 10<<3 | sized
	tagJSONIETF = 11<<3 | sized
	tagASCII    = 12<<3 | sized
	tagProto    = 13<<3 | sized
	tagDouble   = 14<<3 | fixed64

	tagDigits    = 1<<3 | varint
	tagPrecision = 2<<3 | varint
	tagElement   = 1<<3 | sized

	// tagBroken stands for a field that cannot be read.
	tagBroken = 0
)

// nextField splits the first field off b, which is not empty. A sized field has a body, any other a number.
func nextField(b []byte) (tag, number uint64, body, rest []byte) {
	if len(b) >= 2 && b[0]&0x87 == byte(sized) && b[1] < 0x80 {
		if end := 2 + int(b[1]); end <= len(b) {
			return uint64(b[0]), 0, b[2:end], b[end:]
		}
	}
	tag, n := uint64(b[0]), 1
	if tag >= 0x80 {
		return tagBroken, 0, nil, nil // no field that we know has so high a number
	}
	b = b[n:]
	switch tag & 7 {
	case varint:
		number, n = protowire.ConsumeVarint(b)
	case sized:
		body, n = protowire.ConsumeBytes(b)
	case fixed64:
		number, n = protowire.ConsumeFixed64(b)
	case fixed32:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(b)
		number = uint64(bits)
	default:
		n = -1
	}
	if n < 0 {
		return tagBroken, 0, nil, nil
	}
	return tag, number, body, b[n:]
}

// counterUpdate reads an update that is just a short path and an unsigned number, as nearly all are.
func counterUpdate(b []byte) (path []byte, number uint64, ok bool) {
	if len(b) < 2 || b[0] != byte(tagPath) || b[1] >= 0x80 || len(b) < int(b[1])+6 {
		return nil, 0, false
	}
	path, val := b[2:2+b[1]], b[2+b[1]:]
	if val[0] != byte(tagVal) || int(val[1]) != len(val)-2 || val[2] != byte(tagUint) {
		return nil, 0, false
	}
	number, n := protowire.ConsumeVarint(val[3:])
	return path, number, n == len(val)-3
}
