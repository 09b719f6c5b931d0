package profile

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"railscope/fabric"
)

// Why a reading has no value.
var (
	ErrAbsent     = errors.New("the device has no value")
	ErrUnreadable = errors.New("the value is not in a known form")
)

// noLight is the floor of an optical module's meter, in dBm.
const noLight = -40

// Count reads a running total in the device's unit, exactly.
func (r *Rule) Count(reading *fabric.Reading) (uint64, error) {
	if reading.Kind == fabric.Uint {
		return reading.Bits, nil
	}
	if reading.Kind == fabric.Text {
		n, err := strconv.ParseUint(string(reading.Data), 10, 64)
		if err == nil {
			return n, nil
		}
	}
	x, err := r.number(reading)
	if err == nil && (x < 0 || x >= math.MaxUint64 || reading.Kind == fabric.Binary) {
		return 0, ErrUnreadable
	}
	return uint64(math.Round(x)), err
}

// InBaseUnits scales a value. Dividing by a million is exact where multiplying by its inverse is not.
func (r *Rule) InBaseUnits(x float64) float64 {
	if r.Scale < 1 {
		if divisor := math.Round(1 / r.Scale); 1/divisor == r.Scale {
			return x / divisor
		}
	}
	return x * r.Scale
}

// Level reads a level or a peak, in base units.
func (r *Rule) Level(reading *fabric.Reading) (float64, error) {
	x, err := r.number(reading)
	switch {
	case err != nil:
		return 0, err
	case r.inDBm():
		x = max(r.InBaseUnits(x), noLight)
	case r.isSpeed() && reading.Kind == fabric.Text && strings.ContainsAny(string(reading.Data), "KkMmGgTt"):
		// The text carried its own unit.
	default:
		x = r.InBaseUnits(x)
	}
	if math.IsInf(x, 0) {
		return 0, ErrUnreadable
	}
	return x, nil
}

// Text reads a fact.
func (r *Rule) Text(reading *fabric.Reading) (string, error) {
	if r.Format != "" && r.Format != "list" || r.Scale != 1 {
		x, err := r.Level(reading)
		return strconv.FormatFloat(x, 'f', -1, 64), err
	}
	text := r.replace(reading)
	switch {
	case r.Format == "list":
		return numberList(text), nil
	case text == "" || strings.EqualFold(text, "n/a"):
		return "", ErrAbsent
	}
	// Databases refuse NUL and broken UTF-8.
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd"), nil
}

func (r *Rule) inDBm() bool {
	return r.Format == "dbm" || r.IsCounter() && r.Counter.Spec().Unit == fabric.DBm
}

func (r *Rule) isFlag() bool { return r.IsCounter() && r.Counter.Spec().Unit == fabric.Flag }

func (r *Rule) isSpeed() bool {
	return r.Format == "speed" || r.IsCounter() && r.Counter == fabric.PortSpeed
}

// Spell shows a reading that no rule explains. What may be a binary float is given as that too.
func Spell(reading *fabric.Reading) string {
	text := asText(reading)
	if reading.Kind == fabric.Binary {
		text = base64.StdEncoding.EncodeToString(reading.Data)
	}
	if x, ok := base64Float(text); ok {
		return text + " (" + strconv.FormatFloat(x, 'g', -1, 64) + " as a float)"
	}
	return text
}

func base64Float(text string) (float64, bool) {
	if len(text) > base64.StdEncoding.EncodedLen(8) || !strings.HasSuffix(text, "=") {
		return 0, false
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return 0, false
	}
	x, err := binaryFloat(data)
	return x, err == nil
}

func asText(reading *fabric.Reading) string {
	switch x := math.Float64frombits(reading.Bits); {
	case reading.Kind == fabric.Uint:
		return strconv.FormatUint(reading.Bits, 10)
	case reading.Kind != fabric.Float:
		return strings.TrimSpace(string(reading.Data))
	case math.Abs(x) < 1e-6:
		return strconv.FormatFloat(x, 'g', -1, 64)
	default:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
}

// replace spells a reading as text, and looks it up in the rule's values.
func (r *Rule) replace(reading *fabric.Reading) string {
	text := asText(reading)
	if len(r.Values) == 0 {
		return text
	}
	for _, key := range [...]string{text, withoutModule(text), "*"} {
		if to, ok := r.Values[strings.ToLower(key)]; ok {
			return to
		}
	}
	return text
}

// withoutModule drops the YANG module from an identity such as oc-eth:SPEED_400GB.
func withoutModule(text string) string { return text[strings.LastIndexByte(text, ':')+1:] }

func (r *Rule) number(reading *fabric.Reading) (x float64, err error) {
	switch {
	case reading.Kind == fabric.Binary:
		x, err = binaryFloat(reading.Data)
	case reading.Kind == fabric.Text || len(r.Values) > 0:
		x, err = r.parseNumber(r.replace(reading))
	case reading.Kind == fabric.Uint:
		x = float64(reading.Bits)
	default:
		x = math.Float64frombits(reading.Bits)
	}
	if err == nil && math.IsNaN(x) {
		return 0, ErrAbsent
	}
	return x, err
}

// No device measures anything beyond these. Eight bytes that are no big-endian double mostly read as such.
const smallestDouble, largestDouble = 1e-30, 1e30

// binaryFloat reads a big-endian IEEE 754 number of 4 or 8 bytes.
func binaryFloat(data []byte) (float64, error) {
	switch len(data) {
	case 4:
		// The shortest decimal, so that -0.07 does not become -0.0700000003.
		x := math.Float32frombits(binary.BigEndian.Uint32(data))
		return strconv.ParseFloat(strconv.FormatFloat(float64(x), 'g', -1, 32), 64)
	case 8:
		x := math.Float64frombits(binary.BigEndian.Uint64(data))
		if x != 0 && math.Abs(x) < smallestDouble || math.Abs(x) > largestDouble {
			return 0, ErrUnreadable
		}
		return x, nil
	}
	return 0, ErrUnreadable
}

var (
	withUnit  = regexp.MustCompile(`^([-+]?(?:inf|[\d.]+(?:e[-+]?\d+)?))\s*(\D.*)?$`)
	byteUnits = map[string]float64{"kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "tb": 1 << 40, "pb": 1 << 50}
	rateUnits = map[byte]float64{'k': 1e3, 'm': 1e6, 'g': 1e9, 't': 1e12}
)

func (r *Rule) parseNumber(written string) (float64, error) {
	x, err := strconv.ParseFloat(written, 64)
	if err == nil {
		return x, nil
	}
	if x, ok := base64Float(written); ok {
		return x, nil
	}
	text := strings.TrimPrefix(strings.ToLower(withoutModule(written)), "speed_")
	switch {
	case text == "" || text == "na" || text == "unknown" || text == "auto" || text == "none" || strings.HasPrefix(text, "n/a"):
		return 0, ErrAbsent
	case r.IsCounter() && r.Counter == fabric.PortUp:
		return linkState(text), nil
	case r.isFlag() && text == "true":
		return 1, nil
	case r.isFlag() && text == "false":
		return 0, nil
	case r.inDBm() && strings.HasSuffix(text, "dbm"):
		text = strings.TrimSpace(text[strings.LastIndexByte(text, '/')+1:])
	}
	parts := withUnit.FindStringSubmatch(text)
	if parts == nil {
		return 0, ErrUnreadable
	}
	x, err = strconv.ParseFloat(parts[1], 64)
	switch unit := strings.Replace(parts[2], "ib", "b", 1); {
	case err != nil:
		return 0, ErrUnreadable
	case r.isSpeed() && unit != "" && rateUnits[unit[0]] > 0:
		x *= rateUnits[unit[0]]
	case byteUnits[unit] > 0:
		x *= byteUnits[unit]
	}
	return x, nil
}

func linkState(text string) float64 {
	if text == "up" || text == "true" || text == "active" {
		return 1
	}
	return 0
}

var numberRange = regexp.MustCompile(`(\d{1,3})(?:\s*-\s*(\d{1,3}))?`)

// numberList spells every form of a set of small numbers alike.
func numberList(text string) string {
	var numbers []int
	for _, parts := range numberRange.FindAllStringSubmatch(text, -1) {
		first, _ := strconv.Atoi(parts[1])
		last, _ := strconv.Atoi(parts[2]) // 0 without a range
		for n := first; n <= max(first, last); n++ {
			numbers = append(numbers, n)
		}
	}
	if numbers == nil {
		return "none"
	}
	slices.Sort(numbers)
	var texts []string
	for _, n := range slices.Compact(numbers) {
		texts = append(texts, strconv.Itoa(n))
	}
	return strings.Join(texts, ",")
}
