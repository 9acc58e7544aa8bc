#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sim_poller/libc/channel.hpp"

// What a dying program leaves, made fit to read.
namespace ae::sim {

// One line for each frame, as the sanitizers print theirs: "    #0 (/path/program+0x1234)".
std::string text_of(std::span<const libc::Frame> frames, const std::string& program);

// Gives each such line its function, file and line, as far as addr2line knows them.
std::string with_source_lines(std::string_view text);

// A sanitizer's report if the output ends in one, or else nothing.
std::string_view sanitizer_report(std::string_view output);

std::string_view last_lines(std::string_view text, int count);

}  // namespace ae::sim
