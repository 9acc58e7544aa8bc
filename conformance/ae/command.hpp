#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The tools that ae-conform runs, and their files.
namespace ae::conformance {

using Words = std::vector<std::string>;

struct Finished {
  bool succeeded;
  std::string output;  // both streams, in English
};

// A program that cannot be started has failed, and its output says why.
Finished run_command(Words command);

// As one would type it.
std::string shell_text(const Words& command);

// A file or folder that is installed with ae-conform.
std::filesystem::path installed(const char* name);

}  // namespace ae::conformance
