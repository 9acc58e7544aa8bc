#pragma once

// The property suite, for your own poller or clock. docs/properties.md is its manual.
//
// The properties are the other files of this folder; read_before_write.cpp is a good first one.
// To run them all, link `ae::properties` and write:
//
//   int main(int argc, char** argv) {
//     return ae::properties::run_suite(argc, argv, ae::properties::with_both_clocks<MyPoller>());
//   }

#include <gtest/gtest.h>

#include <vector>

#include "properties/subjects/reference_subject.hpp"  // configuration, with_both_clocks
#include "properties/suite/generators.hpp"            // gen::few, gen::directions and others
#include "properties/suite/rapidcheck.hpp"
#include "properties/suite/scenarios.hpp"   // gen::scenarios
#include "properties/suite/under_test.hpp"  // on_each_configuration, socket_ready_for
#include "sim_poller/sim_poller.hpp"

namespace ae::properties {

// Takes the place of GoogleTest's main, and runs the program's other tests too. It returns 0 if all
// pass, 1 if any fails, and 2 if the command line or AE_POLLER is mistaken.
int run_suite(int argc, char** argv, std::vector<Configuration> configurations);

}  // namespace ae::properties
