#pragma once

#include "conformance/resp/cases/case.hpp"
#include "conformance/resp/contact/server_under_test.hpp"

namespace ae::conformance {

// Sends a case's pieces on one new connection for each mark, and collects the answers. Throws
// Unresponsive.
Observation perform(const Case& one, const Words& marks, Patience patience,
                    ServerUnderTest& server);

}  // namespace ae::conformance
