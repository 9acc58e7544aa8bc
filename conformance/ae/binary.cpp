#include "conformance/ae/binary.hpp"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gelf.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <set>
#include <vector>

#include "properties/subjects/probe.hpp"
#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {
namespace {

namespace fs = std::filesystem;
using properties::CannotJudge;

constexpr std::array essential_functions{
    "aeCreateEventLoop", "aeDeleteEventLoop", "aeProcessEvents",  "aeCreateFileEvent",
    "aeDeleteFileEvent", "aeCreateTimeEvent", "aeDeleteTimeEvent"};

struct ElfFile {
  int machine = 0;
  bool has_interpreter = false;
  bool is_shared_object = false;
  std::set<std::string> exports;
};

fs::path locate(const std::string& name) {
  if (fs::is_regular_file(name)) return fs::absolute(name);
  const char* search_path = std::getenv("PATH");
  if (search_path != nullptr && name.find('/') == std::string::npos) {
    const std::vector<std::string> folders = absl::StrSplit(search_path, ':');
    for (const std::string& folder : folders) {
      std::error_code unreadable;
      const fs::path candidate = fs::path{folder} / name;
      if (fs::is_regular_file(candidate, unreadable)) return fs::absolute(candidate);
    }
  }
  throw CannotJudge(
      "there is no such file, here or on PATH. Name an executable or a shared library that exports "
      "the ae functions");
}

void read_exports(Elf* elf, Elf_Scn* section, const GElf_Shdr& header, ElfFile& file) {
  Elf_Data* table = elf_getdata(section, nullptr);
  GElf_Sym symbol{};
  for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
    const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
    if (name != nullptr && symbol.st_shndx != SHN_UNDEF) file.exports.emplace(name);
  }
}

ElfFile read_elf(const fs::path& path) {
  const RealDescriptor fd =
      own(open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot read " + path.string());
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf{elf_begin(fd.get(), ELF_C_READ, nullptr), elf_end};
  GElf_Ehdr header{};
  if (gelf_getehdr(elf.get(), &header) == nullptr || header.e_type == ET_REL) {
    throw CannotJudge(
        "it is not an executable or a shared library. From sources, objects or an archive, build "
        "one: cc -shared -fPIC ae.c ... -o libae.so. For a script, name the program that it "
        "starts");
  }

  ElfFile file{
      .machine = header.e_machine, .is_shared_object = header.e_type == ET_DYN, .exports = {}};
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    file.has_interpreter |= segment.p_type == PT_INTERP;
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr section_header{};
    gelf_getshdr(section, &section_header);
    if (section_header.sh_type == SHT_DYNSYM)
      read_exports(elf.get(), section, section_header, file);
  }
  return file;
}

bool is_privileged(const fs::path& path) {
  const fs::perms special = fs::perms::set_uid | fs::perms::set_gid;
  return (fs::status(path).permissions() & special) != fs::perms::none ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

}  // namespace

Binary inspect(const std::string& name) {
  const fs::path path = locate(name);
  const ElfFile file = read_elf(path);
  if (file.machine != read_elf("/proc/self/exe").machine) {
    throw CannotJudge("it was built for another processor. Run ae-conform there");
  }
  if (!file.has_interpreter && !file.is_shared_object) {
    throw CannotJudge(
        "it is linked statically, so its system calls are out of reach. Link it "
        "dynamically, with -rdynamic");
  }
  std::vector<const char*> missing;
  for (const char* function : essential_functions) {
    if (!file.exports.contains(function)) missing.push_back(function);
  }
  if (!missing.empty()) {
    throw CannotJudge(fmt::format(
        "it does not export {}. Link a program with -rdynamic, or build its ae as a shared library "
        "with default visibility and, from C++, extern \"C\"",
        missing.size() == essential_functions.size() ? "the ae functions"
                                                     : fmt::to_string(fmt::join(missing, ", "))));
  }
  if (file.has_interpreter && is_privileged(path)) {
    throw CannotJudge("it runs with privileges, so nothing can be preloaded into it. Judge a copy");
  }
  return {path, !file.has_interpreter};
}

}  // namespace ae::conformance
