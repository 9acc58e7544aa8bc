// The echo server on real sockets, at a free port of the loopback interface.
#include <iostream>

#include "echo.hpp"
#include "real_pollers/real_environment.hpp"

int main() try {
  ae::RealEnvironment env;
  Echo echo{env, 0, [](std::size_t clients) { std::cout << clients << " connected" << std::endl; }};
  std::cout << "try: nc 127.0.0.1 " << echo.port() << std::endl;
  env.loop().run().or_throw("poll");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
