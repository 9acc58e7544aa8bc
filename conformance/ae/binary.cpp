#include "conformance/ae/binary.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "conformance/ae/command.hpp"
#include "conformance/ae/files.hpp"
#include "conformance/ae/inspection/backends.hpp"
#include "conformance/ae/inspection/dependencies.hpp"
#include "conformance/ae/inspection/elf_file.hpp"
#include "conformance/ae/inspection/function_names.hpp"
#include "properties/subjects/probe.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using properties::CannotJudge;

bool is_privileged(const fs::path& path) {
  const fs::perms special = fs::perms::set_uid | fs::perms::set_gid;
  return (fs::status(path).permissions() & special) != fs::perms::none ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

void require_loadable(const fs::path& path, const ElfFile& file) {
  if (file.kind == ElfFile::Kind::other || file.kind == ElfFile::Kind::object) {
    throw CannotJudge(fmt::format(
        "it is not a C or C++ source, an executable or a shared library. For objects or an "
        "archive, name their source; for a script, the program that it starts. Is it a port to "
        "another language? {}",
        adapter_advice));
  }
  if (file.machine != ElfFile{"/proc/self/exe"}.machine) {
    throw CannotJudge(
        "it was built for another processor. Name its source, or run ae-conform there");
  }
  if (file.kind == ElfFile::Kind::library) return;
  if (file.kind == ElfFile::Kind::static_program || !file.imports.contains("__libc_start_main")) {
    throw CannotJudge(
        "it is linked statically, or does not start through the C library, so its system calls are "
        "out of reach. Name its source, or link it dynamically");
  }
  if (is_privileged(path)) {
    throw CannotJudge("it runs with privileges, so nothing can be preloaded into it. Judge a copy");
  }
}

FunctionNames functions_of(const ElfFile& file) {
  std::vector<std::string> offered;
  std::vector<std::string> all;
  for (const auto& [name, definition] : file.definitions) {
    if (!definition.is_function) continue;
    all.push_back(name);
    if (!definition.is_local) offered.push_back(name);
  }
  FunctionNames found = find_functions(offered);
  const std::vector<std::string> lacking = essentials_lacking(found);
  if (lacking.empty()) return found;

  if (essentials_lacking(find_functions(all)).empty()) {
    throw CannotJudge(fmt::format(
        "it keeps {} to itself, so the compiler was free to change how they are called. Name its "
        "source, or export them",
        fmt::join(lacking, ", ")));
  }
  if (file.imports.contains(usual_name(Function::create))) {
    throw CannotJudge("it takes its ae from a shared library. Name that library, which ldd lists");
  }
  if (found.empty()) {
    throw CannotJudge(fmt::format(
        "it does not export the ae functions, nor do its symbols name them. If it was stripped, "
        "name its source or link it with -rdynamic. Does it have them under other names? {}",
        adapter_advice));
  }
  throw CannotJudge(fmt::format("it has no {}, and every loop needs {}. Under another name? {}",
                                fmt::join(lacking, ", "), lacking.size() == 1 ? "one" : "those",
                                adapter_advice));
}

EntryPoints entry_points_of(const ElfFile& file) {
  EntryPoints entry_points;
  for (const auto& [function, symbol] : functions_of(file)) {
    entry_points[function] = file.definitions.at(symbol).address;
  }
  // From Redis 6.2 the clock is this pointer. A fork may have made a plain function of it.
  const auto clock = file.definitions.find("getMonotonicUs");
  if (clock != file.definitions.end() && !clock->second.is_function) {
    entry_points.clock_pointer = clock->second.address;
  }
  for (const Backend& backend : backends) {
    if (!file.imports.contains(std::string{backend.call})) continue;
    backend.name.copy(entry_points.backend_name.data(), entry_points.backend_name.size() - 1);
    break;
  }
  return entry_points;
}

// In a copy of the library, turns each missing symbol into one that needs no definition.
void stand_in_for_missing_symbols(Binary& binary, const ElfFile& file) {
  keep_in_memory(binary);
  ElfW(Sym) entry{};
  std::uint64_t address = first_missing_symbol;
  for (const std::string& symbol : binary.missing) {
    const ElfFile::Import& import = file.imports.at(symbol);
    if (import.is_thread_local) {
      throw CannotJudge(fmt::format("nothing defines its thread-local variable {}. Add what does",
                                    source_name(symbol)));
    }
    const auto position = static_cast<off_t>(import.position);
    const bool was_read = pread(binary.copy->get(), &entry, sizeof entry, position) > 0;
    entry.st_info = ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE);
    entry.st_shndx = SHN_ABS;
    entry.st_value = std::exchange(address, address + room_for_a_missing_symbol);
    if (!was_read || pwrite(binary.copy->get(), &entry, sizeof entry, position) < 0) {
      throw std::system_error(errno, std::generic_category(), "changing a copy of the library");
    }
  }
}

void prepare_library(Binary& binary, const ElfFile& file) {
  const Dependencies dependencies{binary.path, file};
  binary.preloads = dependencies.sanitizers;
  binary.missing = dependencies.missing;
  if (!binary.missing.empty()) stand_in_for_missing_symbols(binary, file);
  // A copy would not find the libraries that the original finds by $ORIGIN.
  std::vector<std::string> folders;
  for (const fs::path& library : dependencies.libraries) folders.push_back(library.parent_path());
  if (binary.copy) {
    binary.environment.push_back(fmt::format("LD_LIBRARY_PATH={}", fmt::join(folders, ":")));
  }
}

}  // namespace

fs::path locate(const std::string& name) {
  if (fs::is_regular_file(name)) return fs::absolute(name);
  const char* search_path = std::getenv("PATH");
  if (search_path != nullptr && !name.contains('/')) {
    const std::vector<std::string> folders = absl::StrSplit(search_path, ':');
    for (const std::string& folder : folders) {
      std::error_code unreadable;
      const fs::path candidate = fs::path{folder} / name;
      if (fs::is_regular_file(candidate, unreadable)) return fs::absolute(candidate);
    }
  }
  throw CannotJudge(
      "there is no such file, here or on PATH. Name a project's folder, the loop's source file, an "
      "executable or a shared library");
}

Binary inspect(const fs::path& path) {
  const ElfFile file{path};
  require_loadable(path, file);
  Binary binary{.path = path,
                .is_library = file.kind == ElfFile::Kind::library,
                .entry_points = entry_points_of(file)};
  binary.shapes = fit_to_shapes(binary.entry_points, DebugInfo{path});
  if (binary.is_library) prepare_library(binary, file);
  return binary;
}

void keep_in_memory(Binary& binary) {
  if (binary.copy) return;
  binary.copy =
      std::make_shared<RealDescriptor>(own(memfd_create("subject", MFD_CLOEXEC), "memfd_create"));
  const fs::path copy = fmt::format("/proc/{}/fd/{}", getpid(), binary.copy->get());
  if (!(std::ofstream{copy, std::ios::binary} << contents_of(binary.path)).flush()) {
    throw std::system_error(errno, std::generic_category(), "copying " + binary.path.string());
  }
  binary.path = copy;
}

std::optional<std::string> missing_symbol_behind(const Crash& crash, const Binary& binary) {
  const auto index = (crash.fault_address - first_missing_symbol) / room_for_a_missing_symbol;
  return index < binary.missing.size() ? std::optional{binary.missing[index]} : std::nullopt;
}

void excuse_missing_symbol(const Crash& crash, const Binary& binary) {
  const std::optional<std::string> used = missing_symbol_behind(crash, binary);
  if (!used || is_fatal_error_handler(*used)) return;
  std::vector<std::string> others;
  for (const std::string& symbol : binary.missing) {
    if (symbol != *used && !is_fatal_error_handler(symbol)) others.push_back(source_name(symbol));
  }
  throw CannotJudge(fmt::format(
      "it uses {}, which nothing defines{}{}. {}", source_name(*used),
      others.empty() ? "" : ". Also missing, and perhaps needed: ", fmt::join(others, ", "),
      binary.why_missing.empty() ? "Link it with what does, or name its source"
                                 : binary.why_missing));
}

}  // namespace ae::conformance
