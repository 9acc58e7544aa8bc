#pragma once

#include <memory>

#include "properties/subjects/interpreter.hpp"
#include "properties/subjects/reference_api.hpp"
#include "properties/subjects/subject.hpp"

namespace ae::properties {

// Our own loop, in this process, over the kernel of a fresh `W` for each scenario.
template <class P, class C, class W>
class ReferenceSubject final : public Subject {
 public:
  static std::unique_ptr<Subject> make() {
    return std::make_unique_for_overwrite<ReferenceSubject>();
  }

  [[nodiscard]] Dialect declared_dialect() const override { return dialect_of(api_); }

  Trace run(const Scenario& scenario, const Dialect& dialect) override {
    W world{scenario.seed, scenario.steps};
    Functions::use(world.kernel());
    interpret(scenario.steps, api_, dialect, world, buffer_);
    return buffer_.trace();
  }

 private:
  using Functions =
      ReferenceApi<P, C, std::remove_reference_t<decltype(std::declval<W>().kernel())>>;

  Api api_ = Functions::functions();
  TraceBuffer buffer_;
};

}  // namespace ae::properties
