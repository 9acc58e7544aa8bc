#pragma once

#include "conformance/ae/files.hpp"

namespace ae::conformance {

// While it lasts, it is the temporary folder of this process and of all that it starts. It is
// removed even if an interrupt, a hang-up or SIGTERM ends the process. There can be only one.
class ScratchSpace {
 public:
  ScratchSpace();
  ScratchSpace(const ScratchSpace&) = delete;
  ScratchSpace& operator=(const ScratchSpace&) = delete;
  ~ScratchSpace();

 private:
  TemporaryFolder folder_{"ae-conform-"};
};

}  // namespace ae::conformance
