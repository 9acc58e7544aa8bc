#pragma once

#include <cstdint>
#include <string>

#include "ae/system.hpp"

namespace ae::sim {

enum class Family : std::uint8_t { ipv4, ipv6, local };

// Where a socket is. Every host is this one, so a host matters only to tell listeners apart.
struct Address {
  static Address ipv4(Endpoint endpoint);
  static Address ipv6(std::uint16_t port);  // on ::1
  static Address local(std::string path) { return {Family::local, std::move(path)}; }
  static Address any(Family family);

  [[nodiscard]] bool is_any() const { return host.find_first_not_of('\0') == std::string::npos; }
  [[nodiscard]] Endpoint endpoint() const;  // of an IPv4 address

  Family family = Family::local;
  std::string host{};  // 4 or 16 bytes in network order, or a path
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

}  // namespace ae::sim
