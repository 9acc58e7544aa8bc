#include "sim_poller/spawn/call.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

namespace ae::sim {

using Extent = libc::Channel::Extent;

bool GuestCall::read_from(const libc::Channel& channel) {
  number_ = channel.number;
  count_ = channel.count;
  if (count_ > arguments_.size()) return false;
  std::size_t end = count_;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const long word = i < count_ ? channel.words.at(i) : 0;
    const bool is_buffer = (channel.buffers & (1U << i)) != 0;
    const Extent extent = is_buffer ? std::bit_cast<Extent>(word) : Extent{};
    arguments_.at(i) = {is_buffer ? 0 : word, end, {extent.size, extent.size}};
    end += libc::words_for(extent.size);
    if (end > channel.words.size()) return false;
    if (storage_.size() < end) storage_.resize(end);
    if (extent.filled == 0) continue;
    std::memcpy(buffer(i).data(), channel.words.data() + arguments_.at(i).place, extent.size);
  }
  return true;
}

void GuestCall::returns(std::size_t index, std::size_t size) {
  Extent& extent = arguments_.at(index).extent;
  extent.filled = static_cast<std::uint32_t>(std::min<std::size_t>(size, extent.size));
}

void GuestCall::answer(libc::Channel& channel, long result) const {
  channel.result = static_cast<int>(result);
  for (std::size_t i = 0; i < count_; ++i) {
    auto [value, place, extent] = arguments_.at(i);
    if (result < 0) extent.filled = 0;
    channel.words.at(i) = extent.size == 0 ? value : std::bit_cast<long>(extent);
    if (extent.filled > 0)
      std::memcpy(&channel.words.at(place), &storage_.at(place), extent.filled);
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
