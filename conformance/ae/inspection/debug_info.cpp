#include "conformance/ae/inspection/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>

#include "conformance/ae/inspection/function_names.hpp"

namespace ae::conformance {
namespace {

using Die = Dwarf_Die;

// Only what is in the file itself: the standard callback might go to the network for more.
constexpr Dwfl_Callbacks callbacks{
    .find_elf = nullptr,
    .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                         GElf_Word, char**) { return -1; },
    .section_address = dwfl_offline_section_address,
    .debuginfo_path = nullptr};

Dwarf_Word number(Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value);
  return value;
}

std::string name_of(Die die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

std::vector<Die> children(Die parent) {
  std::vector<Die> found;
  Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    found.push_back(child);
  }
  return found;
}

// Without typedefs and qualifiers. There is none for void.
std::optional<Die> type_of(std::optional<Die> die) {
  Dwarf_Attribute attribute;
  Die type;
  if (!die ||
      dwarf_formref_die(dwarf_attr_integrate(&*die, DW_AT_type, &attribute), &type) == nullptr ||
      dwarf_peel_type(&type, &type) != 0) {
    return std::nullopt;
  }
  return type;
}

Type::Kind kind_of_value(Die type) {
  const Dwarf_Word encoding = number(type, DW_AT_encoding);
  if (encoding == DW_ATE_boolean) return Type::Kind::boolean;
  if (encoding != DW_ATE_signed && encoding != DW_ATE_unsigned &&
      dwarf_tag(&type) != DW_TAG_enumeration_type) {
    return Type::Kind::other;
  }
  return dwarf_bytesize(&type) == sizeof(long long) ? Type::Kind::long_integer
                                                    : Type::Kind::integer;
}

Type::Kind kind_of(std::optional<Die> type) {
  if (!type) return Type::Kind::nothing;
  const int tag = dwarf_tag(&*type);
  // Such as Rust's Option of a function.
  if (tag == DW_TAG_structure_type && dwarf_bytesize(&*type) == sizeof(void*))
    return Type::Kind::pointer;
  if (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type) return kind_of_value(*type);
  std::optional<Die> target = type_of(type);
  if (!target) return Type::Kind::pointer;
  if (dwarf_tag(&*target) == DW_TAG_subroutine_type) return Type::Kind::callback;
  return kind_of_value(*target) == Type::Kind::other ? Type::Kind::pointer
                                                     : Type::Kind::pointer_to_integer;
}

std::vector<std::optional<Die>> parameter_types(Die function) {
  // The code of a function that was also inlined may list its parameters in any order.
  Dwarf_Attribute origin;
  dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &origin), &function);
  std::vector<std::optional<Die>> types;
  for (Die child : children(function)) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter) types.push_back(type_of(child));
  }
  return types;
}

Type parameter(const std::optional<Die>& type) {
  Type described{kind_of(type)};
  if (described.kind == Type::Kind::callback) {
    described.result = kind_of(type_of(type_of(type)));
    for (const auto& inner : parameter_types(type_of(type).value())) {
      described.parameters.push_back({kind_of(inner)});
    }
  }
  return described;
}

// The functions whose code holds the address, each inlined in the one before.
void find_functions_at(Dwarf_Addr address, Die scope, std::vector<Die>& found) {
  for (Die child : children(scope)) {
    const int tag = dwarf_tag(&child);
    const bool holds_it = dwarf_haspc(&child, address) == 1;
    if (holds_it && tag != DW_TAG_lexical_block) found.push_back(child);
    if (holds_it || tag == DW_TAG_namespace) find_functions_at(address, child, found);
  }
}

struct Place {
  Die unit{};
  std::vector<Die> functions;
};

// Asks each unit, since clang writes no index of their addresses.
Place place_of(Dwfl_Module* module, Dwarf_Addr address) {
  Place place;
  Dwarf_Addr bias = 0;
  for (Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address) != 1) continue;
    place.unit = *unit;
    find_functions_at(address, *unit, place.functions);
    if (!place.functions.empty()) break;
  }
  return place;
}

std::filesystem::path file_named(const char* name) { return name == nullptr ? "" : name; }

}  // namespace

DebugInfo::DebugInfo(const std::filesystem::path& binary)
    : session_(dwfl_begin(&callbacks), dwfl_end) {
  module_ = dwfl_report_elf(session_.get(), "subject", binary.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::optional<Prototype> DebugInfo::function_at(std::uint64_t address) const {
  Place place = place_of(module_, address);
  if (place.functions.empty()) return std::nullopt;
  const Die function = place.functions.front();
  const std::vector<std::optional<Die>> types = parameter_types(function);
  Prototype prototype{{kind_of(type_of(function))}, {}, {}};
  // With line tables only, every function looks like this.
  if (types.empty() && prototype.result.kind == Type::Kind::nothing) return std::nullopt;

  for (const auto& type : types) prototype.parameters.push_back(parameter(type));
  if (const auto record = types.empty() ? std::nullopt : type_of(types.front())) {
    for (Die member : children(*record)) {
      if (dwarf_tag(&member) != DW_TAG_member || dwarf_hasattr(&member, DW_AT_bit_size)) continue;
      prototype.members[name_of(member)] = {number(member, DW_AT_data_member_location),
                                            kind_of(type_of(member))};
    }
  }
  return prototype;
}

std::vector<SourceLine> DebugInfo::lines_at(std::uint64_t address) const {
  Place place = place_of(module_, address);
  Dwarf_Line* row = place.functions.empty() ? nullptr : dwarf_getsrc_die(&place.unit, address);
  if (row == nullptr) {
    const char* symbol = dwfl_module_addrname(module_, address);
    return {{symbol == nullptr ? "?" : source_name(symbol), {}}};
  }

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&place.unit, &files, nullptr);
  SourceLine at{{}, file_named(dwarf_linesrc(row, nullptr, nullptr))};
  dwarf_lineno(row, &at.line);
  std::vector<SourceLine> lines;
  for (; !place.functions.empty(); place.functions.pop_back()) {
    const Die function = place.functions.back();
    lines.push_back({name_of(function), at.file, at.line});
    at.file = file_named(dwarf_filesrc(files, number(function, DW_AT_call_file), nullptr, nullptr));
    at.line = static_cast<int>(number(function, DW_AT_call_line));
  }
  return lines;
}

}  // namespace ae::conformance
