#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "conformance/resp/cases/abilities.hpp"
#include "conformance/resp/verdict/examiner.hpp"

namespace ae::conformance {

// Questions to a server, each on a new connection, since a proxy may close on one that it does not
// know. A failure here breaks no clause.
class Survey {
 public:
  Survey(ServerUnderTest& server, Examiner& examiner, const RespPlan& plan)
      : server_(server), examiner_(examiner), plan_(plan) {}

  // First, with nothing that writes. Throws Unresponsive.
  void find_databases();

  // Where the server shows a key, if it does, among its first `databases` and in INFO.
  std::optional<std::string> place_of_any_key(std::size_t databases);

  void find_commands();

  [[nodiscard]] const Abilities& abilities() const { return abilities_; }

 private:
  Words replies_to(const std::vector<Words>& commands);
  bool is_right_about(std::vector<Request> requests);
  void probe(const std::string& command, const std::vector<Words>& use);
  void find_slot();
  void find_mirror();
  void find_name();
  void find_flush();

  ServerUnderTest& server_;
  Examiner& examiner_;
  const RespPlan& plan_;
  Abilities abilities_;
};

}  // namespace ae::conformance
