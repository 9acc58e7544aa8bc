#include "conformance/ae/inspection/function_names.hpp"

#include <absl/strings/ascii.h>
#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <set>

namespace ae::conformance {
namespace {

struct Stem {
  Function function;
  std::string_view text;
};

// The usual function_stems, in the order of Function, and then their synonyms.
constexpr std::array function_stems{
    Stem{Function::create, "CreateEventLoop"},
    Stem{Function::destroy, "DeleteEventLoop"},
    Stem{Function::process, "ProcessEvents"},
    Stem{Function::watch, "CreateFileEvent"},
    Stem{Function::unwatch, "DeleteFileEvent"},
    Stem{Function::add_timer, "CreateTimeEvent"},
    Stem{Function::cancel, "DeleteTimeEvent"},
    Stem{Function::main, "Main"},
    Stem{Function::stop, "Stop"},
    Stem{Function::size, "GetSetSize"},
    Stem{Function::resize, "ResizeSetSize"},
    Stem{Function::mask, "GetFileEvents"},
    Stem{Function::data, "GetFileClientData"},
    Stem{Function::before_sleep, "SetBeforeSleepProc"},
    Stem{Function::after_sleep, "SetAfterSleepProc"},
    Stem{Function::set_dont_wait, "SetDontWait"},
    Stem{Function::wait, "Wait"},
    Stem{Function::reschedule, "RescheduleTimeEvent"},
    Stem{Function::backend, "GetApiName"},
    Stem{Function::create, "NewEventLoop"},
    Stem{Function::destroy, "FreeEventLoop"},
    Stem{Function::destroy, "DestroyEventLoop"},
};

std::string_view usual_stem(Function function) {
  return function_stems.at(static_cast<std::size_t>(function)).text;
}

using SymbolsByBareName = std::multimap<std::string, std::string>;

FunctionNames with_prefix(const std::string& prefix, const SymbolsByBareName& symbols) {
  FunctionNames found;
  for (const auto& [function, stem] : function_stems) {
    // A plain main, stop or wait is more likely the program's than the loop's.
    if (prefix.empty() && stem.size() == std::string_view{"main"}.size()) continue;
    // Of several that differ only in spelling or in their parameters, the shortest is the plainest.
    std::string plainest;
    for (auto [at, end] = symbols.equal_range(prefix + bare(stem)); at != end; ++at) {
      if (plainest.empty() || at->second.size() < plainest.size()) plainest = at->second;
    }
    if (!plainest.empty()) found.try_emplace(function, plainest);
  }
  return found;
}

}  // namespace

std::string usual_name(Function function) { return "ae" + std::string{usual_stem(function)}; }

FunctionNames find_functions(const std::vector<std::string>& symbols) {
  const std::string telltale = bare(usual_stem(Function::watch));
  SymbolsByBareName by_bare_name;
  std::set<std::string> prefixes;
  for (const std::string& symbol : symbols) {
    if (symbol.contains('.')) continue;  // a part or a variant, by the compiler
    const std::string name = bare(source_name(symbol));
    by_bare_name.emplace(name, symbol);
    if (name.ends_with(telltale)) prefixes.insert(name.substr(0, name.size() - telltale.size()));
  }

  // The usual names come first, so that an adapter is preferred to the loop that it adapts.
  FunctionNames best = with_prefix("ae", by_bare_name);
  for (const std::string& prefix : prefixes) {
    FunctionNames found = with_prefix(prefix, by_bare_name);
    if (essentials_lacking(found).size() < essentials_lacking(best).size()) best = std::move(found);
  }
  return best;
}

std::vector<std::string> essentials_lacking(const FunctionNames& found) {
  std::vector<std::string> lacking;
  for (const auto& [function, stem] : function_stems) {
    if (!is_essential(function)) break;
    if (!found.contains(function)) lacking.push_back(usual_name(function));
  }
  return lacking;
}

std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain{
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free};
  if (plain == nullptr) return symbol;
  const std::string name = plain.get();
  return name.substr(0, name.find_first_of("(["));
}

std::string bare(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (absl::ascii_isalnum(byte)) letters += absl::ascii_tolower(byte);
  }
  return letters;
}

}  // namespace ae::conformance
