#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim_poller/choices.hpp"

// Generated requests, as bytes for the wire.
namespace ae::conformance {

// Who must give the same answers.
enum class Agreement : std::uint8_t {
  every_server,  // Redis 7.0 to 8.8, Valkey and ae-server
  redis_7_0,     // Redis 7.0 and ae-server
};

// Well-formed requests, inline and multibulk, for an empty server. The replies do not depend on the
// clock, and the agreement holds for every subsequence, so a failure can be shrunk.
std::vector<std::string> generate_stream(sim::Choices& choices,
                                         Agreement agreement = Agreement::every_server);

// A request that ends the connection with a protocol error.
std::string generate_malformed(sim::Choices& choices);

std::string as_multibulk(const std::vector<std::string>& words);

// Quotes the words that need it.
std::string as_inline(const std::vector<std::string>& words);

}  // namespace ae::conformance
