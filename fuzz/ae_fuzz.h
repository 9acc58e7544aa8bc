/* The fuzz kit for C, and for any language that can call it. docs/fuzz-kit.md is its manual. */
#ifndef AE_REFERENCE_AE_FUZZ_H
#define AE_REFERENCE_AE_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One connection's bytes, and the place to report what they mean. */
typedef struct ae_fuzz_stream ae_fuzz_stream;

/* The adapter: it makes a new parser, gives it each piece of the stream, reports what it finds,
 * and frees it. It is called several times for each input. */
typedef void ae_fuzz_parse(ae_fuzz_stream* stream);

/* Points `bytes` at the next piece, which lasts until the next call, and returns its size. That
 * is 0 at the end, and after ae_fuzz_error. Running out of bytes is not an error. */
size_t ae_fuzz_next(ae_fuzz_stream* stream, const char** bytes);

/* Values are reported in the order of the wire: an aggregate, and then each of its elements. A
 * type is its first byte on the wire. A request is an aggregate '*' of strings '$'. */

/* One of + - $ ! = ( . A verbatim string's text starts with its format: "txt:". */
void ae_fuzz_string(ae_fuzz_stream* stream, char type, const char* text, size_t size);
void ae_fuzz_integer(ae_fuzz_stream* stream, int64_t value);
void ae_fuzz_double(ae_fuzz_stream* stream, double value);
void ae_fuzz_boolean(ae_fuzz_stream* stream, int value);
void ae_fuzz_null(ae_fuzz_stream* stream);

/* One of * ~ > with the number of its elements, or one of % | with the number of its pairs. */
void ae_fuzz_aggregate(ae_fuzz_stream* stream, char type, size_t count);

/* The parser refuses the stream. An error reply is a string, not this. */
void ae_fuzz_error(ae_fuzz_stream* stream, const char* message, size_t size);

enum {
  AE_FUZZ_VALUES = 1,
  AE_FUZZ_SPLITTING = 2,
  AE_FUZZ_ERROR_TEXT = 4,
  AE_FUZZ_ROUND_TRIP = 8,
  AE_FUZZ_MEMORY = 16
};

/* What the adapter says of its parser. fuzz/kit/claims.hpp explains each field. Zero or NULL
 * stands for the default. */
typedef struct ae_fuzz_claims {
  size_t longest_string;
  size_t longest_line;
  size_t longest_message;
  size_t most_elements;
  size_t deepest_nesting;
  size_t memory_at_rest;
  size_t memory_per_byte;
  size_t memory_per_declared_element;
  size_t memory_per_declared_byte;
  const char* lacks;
  const char* merges;
  int protocols; /* 2 or 3 for that one alone */
  int drops_attributes;
  int oracles_off; /* a sum of the AE_FUZZ_ constants */
} ae_fuzz_claims;

/* Each takes one input from a fuzzing engine. It returns if all is well, and otherwise prints the
 * finding and aborts. `claims` may be NULL. */
void ae_fuzz_check_requests(ae_fuzz_parse* parse, const uint8_t* input, size_t size,
                            const ae_fuzz_claims* claims);
void ae_fuzz_check_replies(ae_fuzz_parse* parse, const uint8_t* input, size_t size,
                           const ae_fuzz_claims* claims);

#ifdef __cplusplus
}
#endif

#endif
