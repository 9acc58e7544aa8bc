#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "conformance/ae/source/definitions.hpp"

namespace ae::conformance {

bool is_c_source(const std::filesystem::path& file);
bool is_source(const std::filesystem::path& file);  // C or C++
bool is_header(const std::filesystem::path& file);

// The files of someone's project, which are only ever read.
class Project {
 public:
  using Path = std::filesystem::path;

  // `named` is the project's folder, or its loop's source. Throws CannotJudge.
  explicit Project(const Path& named);

  [[nodiscard]] const Path& loop() const { return loop_; }
  [[nodiscard]] const std::vector<Path>& other_loops() const { return other_loops_; }

  // Each of these lists the nearest to the loop first.
  [[nodiscard]] std::vector<Path> files_ending_in(const Path& tail) const;
  [[nodiscard]] std::vector<Path> build_files() const;  // in the loop's folder and those above it
  [[nodiscard]] std::vector<Path> likely_to_define(const std::string& name) const;

  // Whether the nearest definition of `name` is of a variable that starts as zero.
  [[nodiscard]] bool starts_as_zero(const std::string& name) const;

  // The functions that the sources in the loop's folder seem to define.
  [[nodiscard]] std::vector<std::string> functions_beside_the_loop() const;

 private:
  struct File {
    Path path;
    std::vector<Definition> definitions;

    [[nodiscard]] const Definition* find(const std::string& name) const;
    [[nodiscard]] std::vector<std::string> functions() const;
  };

  void read(const Path& root);
  void find_loop();

  std::vector<File> files_;
  Path loop_;
  std::vector<Path> other_loops_;
};

// As short as it can be from the current folder.
std::string shown(const std::filesystem::path& path);

}  // namespace ae::conformance
