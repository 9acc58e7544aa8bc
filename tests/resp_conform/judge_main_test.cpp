// How a judge ends when it cannot go on.
#include <gmock/gmock.h>

#include <system_error>

#include "conformance/report/judge_options.hpp"

namespace ae::conformance {
namespace {

template <std::errc cause>
void end_as_a_judge() {
  const auto fail = [](int, char**) -> ExitStatus {
    throw std::system_error(std::make_error_code(cause));
  };
  _exit(judge_main("judge", fail, 0, nullptr));
}

TEST(JudgeMain, NamesTheLimitOnlyForTheErrorOfAThreadThatCannotStart) {
  EXPECT_EXIT(end_as_a_judge<std::errc::resource_unavailable_try_again>(),
              testing::ExitedWithCode(2), "ulimit -u");
  EXPECT_EXIT(end_as_a_judge<std::errc::permission_denied>(), testing::ExitedWithCode(2),
              "judge: Permission denied\n");
}

}  // namespace
}  // namespace ae::conformance
