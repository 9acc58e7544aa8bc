#pragma once

namespace ae::bench {

void compare_parsers();

}  // namespace ae::bench
