#include "sim_poller/spawn/stack.hpp"

#include <cstring>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "sim_poller/spawn/host.hpp"
#include "sim_poller/text/text_file.hpp"

namespace ae::sim {
namespace {

constexpr auto npos = std::string_view::npos;

struct FrameLine {
  std::string_view label;  // "    #0"
  std::string module;
  std::string offset;
};

std::optional<FrameLine> frame_in(std::string_view line) {
  const std::size_t number = line.find_first_not_of(' ');
  const std::size_t module = line.find("(/");
  const std::size_t plus = line.rfind("+0x");
  if (number == npos || line[number] != '#' || plus == npos || plus < module) return std::nullopt;
  return FrameLine{line.substr(0, line.find(' ', number)),
                   std::string{line.substr(module + 1, plus - module - 1)},
                   std::string{line.substr(plus + 1, line.find(')', plus) - plus - 1)}};
}

// For each offset, the function and then the place, on a line each.
std::string ask_addr2line(const std::string& module, const std::vector<std::string>& offsets) try {
  const host::Fd answer = host::memory_file("addr2line");
  const host::Fd complaints = host::memory_file("addr2line");
  host::Launch launch{.program = host::find_program("addr2line"),
                      .arguments = {"addr2line", "--functions", "--demangle", "--exe=" + module},
                      .descriptors = {answer.get(), complaints.get()}};
  launch.arguments.insert(launch.arguments.end(), offsets.begin(), offsets.end());
  host::reap(host::start(launch));
  return host::read_from(answer.get(), 0);
} catch (const std::runtime_error&) {
  return {};  // the offsets will have to do
}

}  // namespace

std::string text_of(std::span<const libc::Frame> frames, const std::string& program) {
  std::ostringstream text;
  for (int number = 0; const libc::Frame& frame : frames) {
    const std::string module{frame.module.data(),
                             ::strnlen(frame.module.data(), frame.module.size())};
    text << "    #" << std::dec << number++ << " (" << (module.empty() ? program : module) << "+0x"
         << std::hex << frame.offset << ")\n";
  }
  return text.str();
}

std::string with_source_lines(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, "\n");
  std::map<std::string, std::vector<std::string>> offsets;
  for (const std::string_view line : lines) {
    if (const auto frame = frame_in(line)) offsets[frame->module].push_back(frame->offset);
  }
  std::map<std::string, std::istringstream> answers;
  for (const auto& [module, asked] : offsets) answers[module].str(ask_addr2line(module, asked));

  std::string result;
  for (const std::string_view line : lines) {
    if (line.data() != text.data()) result += '\n';
    const auto frame = frame_in(line);
    std::string function;
    std::string place;
    if (frame) std::getline(std::getline(answers[frame->module], function), place);
    if (function.empty() || function == "??") {
      result += line;
      continue;
    }
    if (place.find('?') != npos) place = '(' + frame->module + '+' + frame->offset + ')';
    result.append(frame->label).append(" ").append(function).append(" ");
    result += place.substr(0, place.find(" (discriminator"));
  }
  return result;
}

std::string_view sanitizer_report(std::string_view output) {
  std::size_t start = output.rfind("==ERROR: ");
  if (start == npos) start = output.rfind(": runtime error: ");
  if (start == npos) return {};
  output.remove_prefix(output.rfind('\n', start) + 1);
  return output.substr(0, output.find("SUMMARY: "));
}

std::string_view last_lines(std::string_view text, int count) {
  std::size_t start = text.size();
  for (; count > 0 && start > 1; --count) start = text.rfind('\n', start - 2) + 1;
  return text.substr(start);
}

}  // namespace ae::sim
