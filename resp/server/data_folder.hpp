#pragma once

#include <filesystem>

#include "resp/server/append_only_file.hpp"

namespace ae::resp {

// Logs each store of data in `folder` that the server is not going to load. Throws if it is asked
// to keep an append-only file that Redis has moved.
void report_unloaded_data(const std::filesystem::path& folder, const std::filesystem::path& file,
                          bool loads_file, const Log& log);

}  // namespace ae::resp
