#pragma once

#include "conformance/report/report.hpp"
#include "conformance/resp/contact/transport.hpp"
#include "conformance/resp/plan.hpp"

namespace ae::conformance {

// Sends each case and each generated stream whole and then in pieces. What fails is blamed on a
// clause by experiment, shrunk, and steered around. Throws if the server cannot be judged at all.
Report judge_server(Transport& transport, const RespPlan& plan);

}  // namespace ae::conformance
