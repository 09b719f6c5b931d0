package gnmi

import (
	"unicode/utf8"

	"railscope/fabric"
)

// walkPath reads an encoded gnmi.Path whose elements have one key at most, as nearly all do.
// A large fabric starts with two million new paths, and the generated decoder builds a map for each key.
func walkPath(encoded string) (path fabric.Path, ok bool) {
	b := []byte(encoded)
	w := pathWalk{encoded: encoded, end: cap(b), ok: true}
	path = make(fabric.Path, 0, 8)
	for len(b) > 0 && w.ok {
		tag, _, body, rest := nextField(b)
		b = rest
		if tag == tagElem {
			path = append(path, w.elem(body))
		} else {
			w.ok = tag == tagOrigin || tag == tagTarget
		}
	}
	return path, w.ok
}

type pathWalk struct {
	encoded string
	// end is the capacity of the bytes being walked, from which a part's offset follows.
	end int
	ok  bool
}

// text gives a part of the bytes as a string, without copying it.
func (w *pathWalk) text(part []byte) string {
	w.ok = w.ok && utf8.Valid(part)
	return w.encoded[w.end-cap(part):][:len(part)]
}

func (w *pathWalk) elem(b []byte) (e fabric.Elem) {
	for len(b) > 0 {
		tag, _, body, rest := nextField(b)
		b = rest
		switch {
		case tag == tagName:
			e.Name = withoutModule(w.text(body))
		case tag == tagKey && e.Keys == nil:
			e.Keys = []fabric.Key{w.key(body)}
		default:
			w.ok = false
		}
	}
	return e
}

func (w *pathWalk) key(b []byte) (k fabric.Key) {
	for len(b) > 0 {
		tag, _, body, rest := nextField(b)
		b = rest
		switch tag {
		case tagName:
			k.Name = withoutModule(w.text(body))
		case tagKeyValue:
			k.Value = w.text(body)
		default:
			w.ok = false
		}
	}
	return k
}
