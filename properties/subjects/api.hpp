#pragma once

#include "properties/subjects/dialect.hpp"

struct aeEventLoop;

namespace ae::properties {

// A loop's C functions. One that it lacks is null.
struct Api {
  using Loop = aeEventLoop;
  using FileProc = void(Loop*, int fd, void* data, int mask);
  // Valkey reads the result as `long long`, and Redis as `int`. In machine code this serves both.
  using TimeProc = long long(Loop*, long long id, void* data);
  using FinalizerProc = void(Loop*, void* data);
  using SleepProc = void(Loop*);

  Loop* (*create)(int size) = nullptr;
  void (*destroy)(Loop*) = nullptr;
  int (*process)(Loop*, int flags) = nullptr;
  int (*watch)(Loop*, int fd, int mask, FileProc*, void* data) = nullptr;
  void (*unwatch)(Loop*, int fd, int mask) = nullptr;
  long long (*add_timer)(Loop*, long long milliseconds, TimeProc*, void* data,
                         FinalizerProc*) = nullptr;
  int (*cancel)(Loop*, long long id) = nullptr;

  void (*main)(Loop*) = nullptr;
  void (*stop)(Loop*) = nullptr;
  int (*size)(Loop*) = nullptr;
  int (*resize)(Loop*, int size) = nullptr;
  int (*mask)(Loop*, int fd) = nullptr;
  void* (*data)(Loop*, int fd) = nullptr;
  int (*reschedule)(Loop*, long long id, long long milliseconds) = nullptr;
  void (*before_sleep)(Loop*, SleepProc*) = nullptr;
  void (*after_sleep)(Loop*, SleepProc*) = nullptr;
  void (*set_dont_wait)(Loop*, int on) = nullptr;
  int (*wait)(int fd, int mask, long long milliseconds) = nullptr;
  const char* (*backend)() = nullptr;
};

// The part of a dialect that needs no experiment.
Dialect dialect_of(const Api& api);

}  // namespace ae::properties
