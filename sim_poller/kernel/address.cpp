#include "sim_poller/kernel/address.hpp"

namespace ae::sim {

Address Address::any(Family family) {
  const std::size_t size = family == Family::ipv4 ? 4 : family == Family::ipv6 ? 16 : 0;
  return {family, std::string(size, '\0')};
}

Address Address::ipv4(Endpoint endpoint) {
  Address address{Family::ipv4, {}, endpoint.port};
  for (const unsigned shift : {24U, 16U, 8U, 0U}) {
    address.host += static_cast<char>(endpoint.address >> shift);
  }
  return address;
}

Address Address::ipv6(std::uint16_t port) {
  return {Family::ipv6, std::string(15, '\0') + '\1', port};
}

Endpoint Address::endpoint() const {
  std::uint32_t number = 0;
  for (const char byte : host) number = number << 8U | static_cast<unsigned char>(byte);
  return {port, number};
}

}  // namespace ae::sim
