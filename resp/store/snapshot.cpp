#include "resp/store/snapshot.hpp"

#include <algorithm>
#include <new>

namespace ae::resp {

Snapshot::Snapshot() {
  journal_.enable();
  journal_.unwritten().append(file_header);
}

void Snapshot::copy_some(std::span<const Database> databases, std::size_t bytes) {
  if (missed_a_change_) throw std::bad_alloc{};
  const Buffer& written = journal_.unwritten();
  const std::size_t enough = written.size() + bytes;
  const auto copy = [&](const Entry& entry) {
    // SET refuses a deadline before 1970, which PEXPIREAT accepts from a file.
    constexpr UnixTime earliest{std::chrono::milliseconds{1}};
    const Expiry expiry = entry.expiry() ? std::max(*entry.expiry(), earliest) : Expiry{};
    spell_assignment(entry.name(), entry.value(), expiry,
                     [&](Request command) { journal_.record(database_, command); });
    return written.size() < enough;
  };
  while (database_ < databases.size() && written.size() < enough) {
    next_ = databases[database_].visit_some(next_, copy);
    if (next_ < end_position) continue;
    next_ = 0;
    ++database_;
  }
  is_complete_ = database_ == databases.size();
  journal_.write_checksum();
}

void Snapshot::follow(DatabaseIndex database, Request change) noexcept try {
  journal_.record(database, change);
} catch (const std::bad_alloc&) {
  missed_a_change_ = true;
}

std::uint64_t Snapshot::size_for(std::span<const Database> databases) {
  constexpr std::uint64_t around_a_key = 32;
  constexpr std::uint64_t for_a_deadline = 36;
  std::uint64_t size = 0;
  for (const Database& database : databases) {
    size += database.string_bytes() + around_a_key * database.size() +
            for_a_deadline * database.expiring();
  }
  return size;
}

}  // namespace ae::resp
