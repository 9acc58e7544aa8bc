// Fuzzes a RESP2 reply parser in Go. The first half stands for your code.

package replies

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

const deepest = 32

type text struct {
	kind  byte
	bytes []byte
}

// A reply is a text, an int64, nil or a []any.
func readReply(from *bufio.Reader, depth int) (any, error) {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	if len(line) < 3 || line[len(line)-2] != '\r' {
		return nil, errors.New("bad line")
	}
	kind, rest := line[0], line[1:len(line)-2]
	if kind == '+' || kind == '-' {
		return text{kind, rest}, nil
	}
	number, err := strconv.ParseInt(string(rest), 10, 64)
	switch {
	case err != nil || kind == ':':
		return number, err
	case (kind != '$' && kind != '*') || number < -1 || (kind == '*' && depth == deepest):
		return nil, errors.New("bad header")
	case number == -1:
		return nil, nil
	case kind == '$':
		var value bytes.Buffer
		if _, err = io.CopyN(&value, from, number); err == nil {
			_, err = from.Discard(2)
		}
		return text{kind, value.Bytes()}, err
	}
	elements := []any{}
	for ; number > 0 && err == nil; number-- {
		var element any
		element, err = readReply(from, depth+1)
		elements = append(elements, element)
	}
	return elements, err
}

func report(stream *Stream, reply any) {
	switch value := reply.(type) {
	case text:
		stream.Text(value.kind, value.bytes)
	case int64:
		stream.Integer(value)
	case nil:
		stream.Null()
	case []any:
		stream.Aggregate('*', len(value))
		for _, element := range value {
			report(stream, element)
		}
	}
}

func parse(stream *Stream) {
	from := bufio.NewReader(stream)
	for {
		reply, err := readReply(from, 0)
		if err != nil {
			if err != io.EOF {
				stream.Refuse(err)
			}
			return
		}
		report(stream, reply)
	}
}

func FuzzReplies(f *testing.F) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("AE_FUZZ_DIR"), "corpus/replies/*"))
	if len(files) == 0 {
		f.Fatal("set AE_FUZZ_DIR to the folder that holds the kit's corpus")
	}
	for _, file := range files {
		input, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		CheckReplies(parse, input, Claims{Protocols: 2, DeepestNesting: deepest})
	})
}
