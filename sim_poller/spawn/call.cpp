#include "sim_poller/spawn/call.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace ae::sim {

bool GuestCall::read_from(const libc::Channel& channel) {
  number_ = channel.number;
  arguments_ = channel.arguments;
  std::size_t end = 0;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    offsets_.at(i) = end;
    end += libc::padded_size(arguments_.at(i).size);
    arguments_.at(i).returned = arguments_.at(i).size;
  }
  if (end > channel.data.size()) return false;
  storage_.resize(std::max(storage_.size(), end / sizeof(long) + 1));
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (!arguments_.at(i).is_given) continue;
    std::memcpy(buffer(i).data(), channel.data.data() + offsets_.at(i), buffer(i).size());
  }
  return true;
}

void GuestCall::returns(std::size_t index, std::size_t size) {
  libc::Channel::Argument& argument = arguments_.at(index);
  argument.returned = static_cast<std::uint32_t>(std::min<std::size_t>(size, argument.size));
}

void GuestCall::answer(libc::Channel& channel, long result) const {
  const auto* const bytes = reinterpret_cast<const char*>(storage_.data());
  channel.result = result;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const std::uint32_t size = result < 0 ? 0 : arguments_.at(i).returned;
    channel.arguments.at(i).returned = size;
    std::memcpy(channel.data.data() + offsets_.at(i), bytes + offsets_.at(i), size);
  }
}

std::string name_of_call(long number) {
  static const std::map<long, const char*> names{
#include <call_names.inc>  // which the build takes from Linux's own header
  };
  const auto found = names.find(number);
  return found == names.end() ? "system call " + std::to_string(number) : found->second;
}

}  // namespace ae::sim
