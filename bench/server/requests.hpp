#pragma once

#include <cstddef>
#include <string>

// The usual requests: 16-byte keys and 32-byte values, as with `redis-benchmark -r -d 32`.
namespace ae::bench {

struct Exchange {
  std::string request;  // or a pipeline of them
  std::string reply;
};

inline const std::string usual_value(32, 'v');
inline const std::string value_reply = "$32\r\n" + usual_value + "\r\n";
inline const std::string ok_reply = "+OK\r\n";

inline std::string key_name(std::size_t number) {
  const std::string digits = std::to_string(number);
  return "key:" + std::string(12 - digits.size(), '0') + digits;
}

inline std::string get_request(std::size_t key) {
  return "*2\r\n$3\r\nGET\r\n$16\r\n" + key_name(key) + "\r\n";
}

inline std::string set_request(std::size_t key) {
  return "*3\r\n$3\r\nSET\r\n$16\r\n" + key_name(key) + "\r\n" + value_reply;
}

}  // namespace ae::bench
