#pragma once

#include <ostream>

#include "properties/checker/clause.hpp"
#include "properties/scenario/scenario.hpp"
#include "properties/suite/rapidcheck.hpp"

// Scenarios as RapidCheck values. They shrink as ae-conform's do, and print as its files.
namespace ae::properties {

void showValue(const Scenario& scenario, std::ostream& out);

namespace gen {

// Scenarios that are likely to reach `aim`, as in `gen::scenarios("DISP-4")`.
rc::Gen<Scenario> scenarios(Clause aim);

}  // namespace gen
}  // namespace ae::properties
