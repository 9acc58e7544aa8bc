// fuzz/ae_fuzz.h for Go. Copy it into your package: a test file cannot use cgo itself.

package replies

/*
#cgo LDFLAGS: -lae_fuzz -lstdc++ -lm
#include <stdlib.h>
#include "fuzz/ae_fuzz.h"
extern void aeFuzzParse(ae_fuzz_stream *);
*/
import "C"

import (
	"io"
	"unsafe"
)

// Claims has the fields of ae_fuzz_claims that apply to Go, whose heap the kit cannot see.
type Claims struct {
	LongestString, LongestLine, LongestMessage int
	MostElements, DeepestNesting               int
	Lacks, Merges                              string
	Protocols                                  int
	DropsAttributes                            bool
	OraclesOff                                 int
}

// Stream is one connection's bytes, and the place to report what they mean.
type Stream struct {
	c     *C.ae_fuzz_stream
	piece []byte
}

func (s *Stream) Read(into []byte) (int, error) {
	if len(s.piece) == 0 {
		var bytes *C.char
		size := C.ae_fuzz_next(s.c, &bytes)
		if size == 0 {
			return 0, io.EOF
		}
		s.piece = C.GoBytes(unsafe.Pointer(bytes), C.int(size))
	}
	size := copy(into, s.piece)
	s.piece = s.piece[size:]
	return size, nil
}

func (s *Stream) Text(kind byte, text []byte) {
	C.ae_fuzz_string(s.c, C.char(kind), (*C.char)(cBytes(text)), C.size_t(len(text)))
}
func (s *Stream) Integer(value int64)  { C.ae_fuzz_integer(s.c, C.int64_t(value)) }
func (s *Stream) Double(value float64) { C.ae_fuzz_double(s.c, C.double(value)) }
func (s *Stream) Boolean(value bool)   { C.ae_fuzz_boolean(s.c, cBool(value)) }
func (s *Stream) Null()                { C.ae_fuzz_null(s.c) }
func (s *Stream) Aggregate(kind byte, count int) {
	C.ae_fuzz_aggregate(s.c, C.char(kind), C.size_t(count))
}
func (s *Stream) Refuse(why error) {
	message := []byte(why.Error())
	C.ae_fuzz_error(s.c, (*C.char)(cBytes(message)), C.size_t(len(message)))
}

func CheckRequests(parse func(*Stream), input []byte, claims Claims) {
	withAdapter(parse, claims, func(adapter *C.ae_fuzz_parse, c *C.ae_fuzz_claims) {
		C.ae_fuzz_check_requests(adapter, (*C.uint8_t)(cBytes(input)), C.size_t(len(input)), c)
	})
}

func CheckReplies(parse func(*Stream), input []byte, claims Claims) {
	withAdapter(parse, claims, func(adapter *C.ae_fuzz_parse, c *C.ae_fuzz_claims) {
		C.ae_fuzz_check_replies(adapter, (*C.uint8_t)(cBytes(input)), C.size_t(len(input)), c)
	})
}

var currentParse func(*Stream) // only one check runs at a time

//export aeFuzzParse
func aeFuzzParse(stream *C.ae_fuzz_stream) { currentParse(&Stream{c: stream}) }

func withAdapter(parse func(*Stream), claims Claims, check func(*C.ae_fuzz_parse, *C.ae_fuzz_claims)) {
	c := C.ae_fuzz_claims{
		longest_string:   C.size_t(claims.LongestString),
		longest_line:     C.size_t(claims.LongestLine),
		longest_message:  C.size_t(claims.LongestMessage),
		most_elements:    C.size_t(claims.MostElements),
		deepest_nesting:  C.size_t(claims.DeepestNesting),
		lacks:            C.CString(claims.Lacks),
		merges:           C.CString(claims.Merges),
		protocols:        C.int(claims.Protocols),
		drops_attributes: cBool(claims.DropsAttributes),
		oracles_off:      C.int(claims.OraclesOff) | C.AE_FUZZ_MEMORY,
	}
	defer C.free(unsafe.Pointer(c.lacks))
	defer C.free(unsafe.Pointer(c.merges))
	currentParse = parse
	check((*C.ae_fuzz_parse)(C.aeFuzzParse), &c)
}

func cBytes(bytes []byte) unsafe.Pointer {
	if len(bytes) == 0 {
		return nil
	}
	return unsafe.Pointer(&bytes[0])
}

func cBool(on bool) C.int {
	if on {
		return 1
	}
	return 0
}
