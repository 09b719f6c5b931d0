package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"golang.org/x/text/unicode/norm"

	"railscope/fabric"
)

const (
	exampleTime = "2026-03-04T10:00:00Z"
	dayFirst    = "day_first"
	monthFirst  = "month_first"
)

var (
	errNotTime   = errors.New("is not a time; write it like " + exampleTime)
	errDateOrder = errors.New("may have the day or the month first; write it like 2026-03-04, or set date_order to day_first or month_first")
)

// timeReader reads times as people and programs write them. Its errors read on from the value.
type timeReader struct {
	zone      *time.Location
	dateOrder string
	date1904  bool
}

func newTimeReader(c Config) (timeReader, error) {
	zone, err := time.LoadLocation(c.Timezone)
	if err != nil {
		return timeReader{}, fmt.Errorf("job file: timezone %q is not known; use a name such as Europe/Berlin, or UTC", c.Timezone)
	}
	if c.DateOrder != "" && c.DateOrder != dayFirst && c.DateOrder != monthFirst {
		return timeReader{}, fmt.Errorf("job file: date_order %q is not known; use %s or %s", c.DateOrder, dayFirst, monthFirst)
	}
	return timeReader{zone: zone, dateOrder: c.DateOrder}, nil
}

var (
	// The date, the clock, AM or PM, the zone, and the year where date(1) puts it.
	dateAndClock  = regexp.MustCompile(`^(.+?)(?:T|_|,? (?:AT )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(.*?)( \d{4})?$`)
	compactTime   = regexp.MustCompile(`^(20\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)(\D.*)?$`)
	zoneOffset    = regexp.MustCompile(`^(?:UTC|GMT)?([-+])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]+)?$`)
	roundedNumber = regexp.MustCompile(`^\d[.,]?\d{0,6}E\+?\d+$`)
	weekday       = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? `)
	dateBreaks    = regexp.MustCompile(`[-/., ]+`)
	yearLast      = regexp.MustCompile(`^(\d\d?) (\d\d?) (\d{4})$`)
)

func (r timeReader) read(cell string) (fabric.Time, error) {
	// Scripts write this form, in files that are long and read again at each change.
	t, err := time.Parse("2006-01-02T15:04:05Z", cell)
	if err != nil {
		t, err = r.fromAnyForm(cell)
	}
	if err == nil && (t.Year() < 2000 || t.Year() > 2200) {
		err = errors.New("is not between the years 2000 and 2200; write it like " + exampleTime)
	}
	return fabric.TimeOf(t), err
}

func (r timeReader) fromAnyForm(cell string) (time.Time, error) {
	text := strings.Join(strings.Fields(strings.ToUpper(norm.NFKC.String(cell))), " ")
	text = compactTime.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6$7")
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	switch {
	case err != nil:
		return r.fromText(weekday.ReplaceAllString(text, ""))
	case roundedNumber.MatchString(text):
		return time.Time{}, errors.New("has lost digits, as a spreadsheet shortens long numbers; write it like " + exampleTime)
	}
	return r.fromNumber(x)
}

// fromNumber tells a spreadsheet's days and Unix seconds, milliseconds and so on apart by their size.
func (r timeReader) fromNumber(x float64) (time.Time, error) {
	if x > 30_000 && x < 120_000 {
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if r.date1904 {
			epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		return r.inZone(epoch.Add(time.Duration(math.Round(x*86400)) * time.Second))
	}
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := x / perSecond; seconds >= 1e9 && seconds < 7e9 {
			return time.UnixMilli(int64(math.Round(seconds * 1000))), nil
		}
	}
	return time.Time{}, errNotTime
}

func (r timeReader) fromText(text string) (time.Time, error) {
	date, clock, half, zone := text, "0:00", "", ""
	if m := dateAndClock.FindStringSubmatch(text); m != nil {
		date, clock, half, zone = m[1]+m[5], m[2], m[3], m[4]
	}
	day, err := r.readDate(date)
	if err != nil {
		return day, err
	}
	hour, err := parseAny(clock+half, "15:04:05", "15:04", "3:04:05PM", "3:04PM")
	if err != nil {
		return hour, err
	}
	wall := day.Add(hour.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))
	switch zone {
	case "":
		return r.inZone(wall)
	case "Z", "UTC", "GMT":
		return wall, nil
	}
	return r.withZone(wall, zone)
}

func (r timeReader) readDate(text string) (time.Time, error) {
	date := dateBreaks.ReplaceAllString(text, " ")
	m := yearLast.FindStringSubmatch(date)
	if m == nil {
		return parseAny(date, "2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2")
	}
	byDay, dayErr := parseAny(date, "2 1 2006")
	byMonth, monthErr := parseAny(date, "1 2 2006")
	switch {
	case r.dateOrder == monthFirst:
		return byMonth, monthErr
	case r.dateOrder == dayFirst, monthErr != nil, byDay.Equal(byMonth), strings.Contains(text, "."): // 03.04.2026 is always April
		return byDay, dayErr
	case dayErr != nil:
		return byMonth, nil
	}
	return time.Time{}, errDateOrder
}

func parseAny(text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		t, err := time.Parse(layout, text)
		if err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotTime
}

// withZone applies an offset, or an abbreviation of the configured zone: CST alone has three meanings.
func (r timeReader) withZone(wall time.Time, zone string) (time.Time, error) {
	if m := zoneOffset.FindStringSubmatch(zone); m != nil {
		if offset, _ := time.ParseDuration(m[1] + m[2] + "h" + cmp.Or(m[3], "0") + "m"); offset.Abs() <= 14*time.Hour {
			return wall.Add(-offset), nil
		}
	}
	for _, t := range r.instants(wall) {
		if name, _ := t.Zone(); name == zone {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("has the unclear zone %.20q; write an offset such as +01:00, or set timezone to where that name is used", zone)
}

func (r timeReader) inZone(wall time.Time) (time.Time, error) {
	instants := r.instants(wall)
	if len(instants) != 1 {
		return time.Time{}, fmt.Errorf("falls in the hour that clocks skip or repeat in %s; add its offset, such as +01:00", r.zone)
	}
	return instants[0], nil
}

// instants lists when clocks in the zone showed wall: never or twice around a change of daylight saving.
func (r timeReader) instants(wall time.Time) []time.Time {
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(r.zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(r.zone)
		if _, actual := t.Zone(); actual == offset && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	return found
}
