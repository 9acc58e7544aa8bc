#include "conformance/ae/inspection/elf_file.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include "real_pollers/real_descriptor.hpp"

namespace ae::conformance {
namespace {

void read_symbols(Elf* elf, Elf_Data* table, const GElf_Shdr& header, ElfFile& file) {
  GElf_Sym symbol{};
  for (int index = 1; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
    const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
    if (name == nullptr) continue;
    const auto type = GELF_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx != SHN_UNDEF) {
      const bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
                            GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
      if (!file.offers(name))
        file.definitions[name] = {symbol.st_value, type == STT_FUNC, is_local};
    } else if (header.sh_type == SHT_DYNSYM) {
      file.imports[name] = {header.sh_offset + static_cast<std::size_t>(index) * header.sh_entsize,
                            type == STT_TLS};
    }
  }
}

bool says_it_is_a_program(Elf_Data* dynamic_section) {
  GElf_Dyn entry{};
  for (int index = 0; gelf_getdyn(dynamic_section, index, &entry) != nullptr; ++index) {
    if (entry.d_tag == DT_FLAGS_1) return (entry.d_un.d_val & DF_1_PIE) != 0;
  }
  return false;
}

bool has_interpreter(Elf* elf) {
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

ElfFile::ElfFile(const std::filesystem::path& path) {
  const RealDescriptor fd =
      own(open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot read " + path.string());
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf{elf_begin(fd.get(), ELF_C_READ, nullptr), elf_end};
  GElf_Ehdr header{};
  if (gelf_getehdr(elf.get(), &header) == nullptr) return;
  machine = header.e_machine;

  bool is_program = header.e_type == ET_EXEC;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr about{};
    gelf_getshdr(section, &about);
    if (about.sh_type == SHT_DYNAMIC) {
      is_program |= says_it_is_a_program(elf_getdata(section, nullptr));
    } else if (about.sh_type == SHT_DYNSYM || about.sh_type == SHT_SYMTAB) {
      read_symbols(elf.get(), elf_getdata(section, nullptr), about, *this);
    }
  }

  // An interpreter alone makes no program: some linkers give one to a library.
  if (is_program || imports.contains("__libc_start_main")) {
    kind = has_interpreter(elf.get()) ? Kind::program : Kind::static_program;
  } else if (header.e_type == ET_DYN) {
    kind = Kind::library;
  } else if (header.e_type == ET_REL) {
    kind = Kind::object;
  }
}

bool ElfFile::offers(const std::string& symbol) const {
  const auto found = definitions.find(symbol);
  return found != definitions.end() && !found->second.is_local;
}

}  // namespace ae::conformance
