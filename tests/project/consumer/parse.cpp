#include <string_view>

#include "resp/request_reader.hpp"

int main() {
  ae::resp::RequestReader reader;
  ae::resp::Batch batch;
  int pings = 0;
  for (std::string_view input : {"*1\r\n$4\r\nPI", "NG\r\nPING\r\n"}) {
    while (reader.read(input, batch)) {
      for (const ae::resp::Request request : batch) pings += request.front() == "PING" ? 1 : 0;
    }
  }
  return pings == 2 && !reader.error() ? 0 : 1;
}
