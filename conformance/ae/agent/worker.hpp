#pragma once

#include "conformance/ae/channel.hpp"
#include "properties/subjects/api.hpp"

namespace ae::conformance {

void send(const channel::Reply& reply);

// Once, before the first worker is forked.
void prepare_for_work(const channel::Request& request, channel::Results& results);

// The life of a worker: it runs scenarios until it is told to quit, or has grown too large.
[[noreturn]] void work(const properties::Api& api, const properties::Dialect& declared);

}  // namespace ae::conformance
