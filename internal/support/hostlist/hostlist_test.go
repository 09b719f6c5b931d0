package hostlist

import (
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                       "",
		"lx[15,18,32-33]":        "lx15 lx18 lx32 lx33",
		"n[0008-0011]":           "n0008 n0009 n0010 n0011",
		"worker-[1,0]":           "worker-1 worker-0",
		"r[0-1]_b[9-10].example": "r0_b9.example r0_b10.example r1_b9.example r1_b10.example",
		"a, b;c gpu[ 1 – 2 ]":    "a b c gpu1 gpu2",
	} {
		got, err := Expand(list)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %q", list, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		"gpu[1-4":                 "do not pair up",
		"gpu1]":                   "do not pair up",
		"gpu[4-1]":                "rising range",
		"gpu[]":                   "rising range",
		"n[0-999999999999]":       "more than 200000 names",
		"a[1-999]b[1-999]":        "more than 200000 names",
		"a[1-200000],b":           "more than 200000 names",
		strings.Repeat("x", 1000): "longer than 253",
	} {
		_, err := Expand(list)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%.30q) error = %v; want %q", list, err, want)
		}
	}
}

func TestCompress(t *testing.T) {
	got := Compress(strings.Fields("gpu08 gpu09 gpu10 gpu12 login leaf9 leaf10 spine1"))
	if want := "gpu[08-10,12],login,leaf[9-10],spine1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("gpu[01-04,7],r[0-1]b[2,3]x login")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Expand(list)
		if err != nil {
			return
		}
		again, err := Expand(Compress(names))
		if err != nil || !slices.Equal(names, again) {
			t.Errorf("%q gave %q, and after Compress %q, %v", list, names, again, err)
		}
	})
}
