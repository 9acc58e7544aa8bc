#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "conformance/ae/command.hpp"
#include "conformance/ae/files.hpp"
#include "conformance/ae/source/compile_commands.hpp"
#include "conformance/ae/source/project.hpp"

namespace ae::conformance {

// Its message has the command, and what the compiler said.
class BuildFailure : public std::runtime_error {
 public:
  BuildFailure(const Words& command, const std::string& output);
};

// Compiles a project's sources into a temporary folder, finding their headers as it goes.
class Compiler {
 public:
  using Path = std::filesystem::path;

  // `flags` go to every command, after ours and the project's.
  Compiler(const Project& project, Words flags);

  // Returns the object file. `more` are flags for this source alone, and `text` a file to compile
  // in its place. These throw BuildFailure.
  Path compile(const Path& source, const Words& more = {}, const Path& text = {});
  Path link(const Words& inputs);

  // What the preprocessor says of `checks`, read after `source`.
  std::string complaints_of(std::string_view checks, const Path& source, const Words& more);

  [[nodiscard]] Path write(const std::string& name, std::string_view text) const;
  [[nodiscard]] bool has_command_for(const Path& source) const;

 private:
  [[nodiscard]] Words command_for(const Path& source, const Words& more) const;
  bool supply_header(const Path& header);

  const Project& project_;
  Words flags_;
  FlagsOfSources projects_flags_;
  Words header_folders_;
  TemporaryFolder folder_{"ae-conform-"};
  bool has_cxx_ = false;
  int objects_ = 0;
};

}  // namespace ae::conformance
