#include "fuzz/ae_fuzz.h"
#include "fuzz/parser_oracles.hpp"

struct ae_fuzz_stream {
  ae::fuzz::Stream& bytes;
  ae::fuzz::Parsed& parsed;
};

namespace ae::fuzz {
namespace {

Claims from_c(const ae_fuzz_claims* given) {
  Claims claims;
  if (given == nullptr) return claims;
  const auto take = [](auto& claim, auto value) {
    if (value) claim = value;
  };
  take(claims.longest_string, given->longest_string);
  take(claims.longest_line, given->longest_line);
  take(claims.longest_message, given->longest_message);
  take(claims.most_elements, given->most_elements);
  take(claims.deepest_nesting, given->deepest_nesting);
  take(claims.memory_at_rest, given->memory_at_rest);
  take(claims.memory_per_byte, given->memory_per_byte);
  take(claims.memory_per_declared_element, given->memory_per_declared_element);
  take(claims.memory_per_declared_byte, given->memory_per_declared_byte);
  take(claims.lacks, given->lacks);
  take(claims.merges, given->merges);
  require(given->protocols == 0 || given->protocols == 2 || given->protocols == 3,
          "the adapter's `protocols` may be only 0, 2 or 3");
  claims.protocols = static_cast<Protocols>(given->protocols);
  claims.drops_attributes = given->drops_attributes != 0;
  const auto is_on = [&](int oracle) { return (given->oracles_off & oracle) == 0; };
  claims.oracles = {.values = is_on(AE_FUZZ_VALUES),
                    .splitting = is_on(AE_FUZZ_SPLITTING),
                    .error_text = is_on(AE_FUZZ_ERROR_TEXT),
                    .round_trip = is_on(AE_FUZZ_ROUND_TRIP),
                    .memory = is_on(AE_FUZZ_MEMORY)};
  return claims;
}

ParseStream from_c(ae_fuzz_parse* parse) {
  return [parse](Stream& stream) {
    ae_fuzz_stream handle{stream, stream.parsed()};
    parse(&handle);
  };
}

}  // namespace
}  // namespace ae::fuzz

size_t ae_fuzz_next(ae_fuzz_stream* stream, const char** bytes) {
  const std::string_view piece = stream->bytes.next();
  *bytes = piece.data();
  return piece.size();
}

void ae_fuzz_string(ae_fuzz_stream* stream, char type, const char* text, size_t size) {
  stream->parsed.string(ae::fuzz::Type{type}, {text, size});
}

void ae_fuzz_integer(ae_fuzz_stream* stream, int64_t value) { stream->parsed.integer(value); }

void ae_fuzz_double(ae_fuzz_stream* stream, double value) { stream->parsed.floating(value); }

void ae_fuzz_boolean(ae_fuzz_stream* stream, int value) { stream->parsed.boolean(value != 0); }

void ae_fuzz_null(ae_fuzz_stream* stream) { stream->parsed.null(); }

void ae_fuzz_aggregate(ae_fuzz_stream* stream, char type, size_t count) {
  stream->parsed.aggregate(ae::fuzz::Type{type}, count);
}

void ae_fuzz_error(ae_fuzz_stream* stream, const char* message, size_t size) {
  stream->parsed.error({message, size});
}

void ae_fuzz_check_requests(ae_fuzz_parse* parse, const uint8_t* input, size_t size,
                            const ae_fuzz_claims* claims) {
  using namespace ae::fuzz;
  check_requests(from_c(parse), {reinterpret_cast<const char*>(input), size}, from_c(claims));
}

void ae_fuzz_check_replies(ae_fuzz_parse* parse, const uint8_t* input, size_t size,
                           const ae_fuzz_claims* claims) {
  using namespace ae::fuzz;
  check_replies(from_c(parse), {reinterpret_cast<const char*>(input), size}, from_c(claims));
}
