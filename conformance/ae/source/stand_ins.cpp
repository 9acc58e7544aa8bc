#include "conformance/ae/source/stand_ins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "conformance/ae/inspection/function_names.hpp"

namespace ae::conformance {

std::string zero_variable(const std::string& symbol, bool is_thread_local) {
  return fmt::format("__attribute__((weak, aligned(64))) {}char {}[1 << 20];\n",
                     is_thread_local ? "__thread " : "", symbol);
}

std::optional<std::string> allocator_function(const std::string& symbol,
                                              const std::vector<std::string>& missing) {
  // By how the name ends. A calloc may take one size or two, so we cannot write it.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> functions{{
      {"realloc", "void* {}(void* p, __SIZE_TYPE__ n) {{ return __builtin_realloc(p, n); }}"},
      {"calloc", ""},
      {"zalloc", "void* {}(__SIZE_TYPE__ n) {{ return __builtin_calloc(1, n); }}"},
      {"alloc", "void* {}(__SIZE_TYPE__ n) {{ return __builtin_malloc(n); }}"},
      {"free", "void {}(void* p) {{ __builtin_free(p); }}"},
  }};
  const std::string name = bare(source_name(symbol));
  for (const auto& [ending, definition] : functions) {
    if (!name.ends_with(ending)) continue;
    const std::string prefix = name.substr(0, name.size() - ending.size());
    const auto is_its_allocator = [&](const std::string& other) {
      const std::string letters = bare(source_name(other));
      return letters.starts_with(prefix) && letters.ends_with("alloc");
    };
    if (definition.empty() || std::ranges::none_of(missing, is_its_allocator)) break;
    return "__attribute__((weak)) " + fmt::format(fmt::runtime(definition), symbol) + "\n";
  }
  return std::nullopt;
}

}  // namespace ae::conformance
