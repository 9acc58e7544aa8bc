#include "real_pollers/real_environment.hpp"
#include "shout.hpp"

int main() {
  ae::RealEnvironment env;
  Shout server{env};
  env.loop().run().or_throw("poll");
}
