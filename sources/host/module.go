package host

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"railscope/internal/support/snapshot"
)

const (
	modulePath = nicPath + "/module/state/"
	lanePath   = nicPath + "/module/lane[index=*]/"
	limitPath  = nicPath + "/module/limit[name=*]/"

	noLight = -40 // dBm
	// firstCopper is the lowest code of a transmitter technology that is copper, and lastCopper the highest.
	firstCopper, lastCopper = 0x0a, 0x0f
)

// measure is one quantity in a module's memory, as 16-bit words.
type measure struct {
	leaf, column string
	// at is the value, or the first lane's; limitsAt is the four thresholds.
	at, limitsAt int
	convert      func(uint16) float64
}

func celsius(raw uint16) float64      { return float64(int16(raw)) / 256 }
func volts(raw uint16) float64        { return float64(raw) / 1e4 }
func milliamperes(raw uint16) float64 { return float64(raw) * 0.002 }
func dBm(raw uint16) float64          { return max(noLight, 10*math.Log10(float64(raw)/1e4)) }

// layout is where one standard keeps things.
type layout struct {
	vendorAt, partAt, serialAt int
	lanePage, limitPage        uint8
	// lanes has a bit for each lane in use.
	lanes          uint8
	whole, perLane []measure
	copper, flat   bool
}

// transceiver reads a module's memory. It asks for no more than it needs, because reading
// the alarm flags would clear them for other tools. After an error every read gives zeros.
type transceiver struct {
	port   string
	kernel kernel
	err    error
}

func (t *transceiver) read(page uint8, offset, length int) []byte {
	if t.err == nil {
		var data []byte
		data, t.err = t.kernel.module(t.port, page, offset, length)
		if t.err == nil && len(data) == length {
			return data
		} else if t.err == nil {
			t.err = fmt.Errorf("got %d bytes of %d", len(data), length)
		}
	}
	return make([]byte, length)
}

// upper returns a page's upper half, indexed by the standards' offsets.
func (t *transceiver) upper(page uint8) []byte {
	return append(make([]byte, 128, 256), t.read(page, 128, 128)...)
}

func moduleReader(port string, k kernel) readFunc {
	return func(_ context.Context, values *snapshot.Values) error {
		t := &transceiver{port: port, kernel: k}
		t.add(values)
		if t.err != nil {
			values.Reset()
		}
		switch {
		case t.err == nil, errors.Is(t.err, errors.ErrUnsupported):
			return nil
		case errors.Is(t.err, fs.ErrPermission):
			return errors.New("reading optics is not permitted; grant CAP_NET_ADMIN to have them")
		}
		return fmt.Errorf("the module does not answer: %w; check that one is plugged in", t.err)
	}
}

func (t *transceiver) add(values *snapshot.Values) {
	var l layout
	var identity []byte
	head := t.read(0, 0, 3)
	switch head[0] {
	case 0x0c, 0x0d, 0x11: // QSFP, QSFP+, QSFP28
		identity = t.upper(0)
		l = sff8636(head[2], identity)
	case 0x18, 0x19, 0x1e: // QSFP-DD, OSFP, QSFP112
		identity = t.upper(0)
		l = t.cmis(head[2], identity)
	default:
		return
	}
	text := func(at int) string {
		return strings.Trim(strings.ToValidUTF8(string(identity[at:at+16]), ""), " \x00")
	}
	values.Text(snapshot.At(modulePath+"vendor", t.port), text(l.vendorAt))
	values.Text(snapshot.At(modulePath+"part", t.port), text(l.partAt))
	values.Text(snapshot.At(modulePath+"serial", t.port), text(l.serialAt))
	values.Text(snapshot.At(modulePath+"medium", t.port), choose(l.copper, "copper", "optical"))
	if !l.copper {
		t.addMeasures(values, l)
		t.addLimits(values, l)
	}
}

func (t *transceiver) addMeasures(values *snapshot.Values, l layout) {
	for _, m := range l.whole {
		values.Float(snapshot.At(modulePath+m.leaf, t.port), m.convert(binary.BigEndian.Uint16(t.read(0, m.at, 2))))
	}
	for _, m := range l.perLane {
		words := t.read(l.lanePage, m.at, 16)
		for lane := range 8 {
			if l.lanes>>lane&1 != 0 {
				values.Float(snapshot.At(lanePath+m.leaf, t.port, strconv.Itoa(lane+1)), m.convert(binary.BigEndian.Uint16(words[2*lane:])))
			}
		}
	}
}

func (t *transceiver) addLimits(values *snapshot.Values, l layout) {
	if l.flat {
		return
	}
	page := t.upper(l.limitPage)
	for _, m := range append(l.whole, l.perLane...) {
		words := page[m.limitsAt:]
		if binary.BigEndian.Uint64(words) == 0 {
			continue // the maker left them out
		}
		for i, leaf := range []string{"high-alarm", "low-alarm", "high-warning", "low-warning"} {
			values.Float(snapshot.At(limitPath+leaf, t.port, m.column), m.convert(binary.BigEndian.Uint16(words[2*i:])))
		}
	}
}

func sff8636(status byte, identity []byte) layout {
	l := layout{
		vendorAt: 148, partAt: 168, serialAt: 196, limitPage: 3, lanes: 0x0f,
		copper: identity[147]>>4 >= firstCopper, flat: status&0x04 != 0,
		whole:   []measure{{"temperature", "temperature_celsius", 22, 128, celsius}, {"voltage", "voltage_volts", 26, 144, volts}},
		perLane: []measure{{"rx-power", "rx_power_dbm", 34, 176, dBm}, {"bias", "bias_ma", 42, 184, milliamperes}},
	}
	if measuresTxPower := identity[220]&0x04 != 0; measuresTxPower {
		l.perLane = append(l.perLane, measure{"tx-power", "tx_power_dbm", 50, 192, dBm})
	}
	return l
}

func (t *transceiver) cmis(status byte, identity []byte) layout {
	l := layout{
		vendorAt: 129, partAt: 148, serialAt: 166, lanePage: 0x11, limitPage: 2,
		lanes:  ^identity[210], // the byte marks the media lanes that the module lacks
		copper: identity[212] >= firstCopper && identity[212] <= lastCopper, flat: status&0x80 != 0,
	}
	if l.flat {
		return l
	}
	l.whole = []measure{{"temperature", "temperature_celsius", 14, 128, celsius}, {"voltage", "voltage_volts", 16, 136, volts}}
	monitors := t.read(1, 160, 1)[0]
	bias := func(raw uint16) float64 { return milliamperes(raw) * float64(int(1)<<(monitors>>3&3)) }
	for bit, m := range []measure{{"bias", "bias_ma", 170, 184, bias}, {"tx-power", "tx_power_dbm", 154, 176, dBm}, {"rx-power", "rx_power_dbm", 186, 192, dBm}} {
		if monitors>>bit&1 != 0 {
			l.perLane = append(l.perLane, m)
		}
	}
	return l
}
