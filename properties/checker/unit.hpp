#pragma once

#include "properties/checker/judge.hpp"
#include "properties/checker/model.hpp"

namespace ae::properties::checker {

// One section of SPEC.md. A unit has an `on` for each event that its clauses speak of.
class Unit {
 public:
  Unit(const Model& shown, Judge& score) : model(shown), judge(score) {}

 protected:
  const Model& model;
  Judge& judge;
};

}  // namespace ae::properties::checker
