#pragma once

#include <exception>

// RapidCheck uses that header without including it, which libc++ does not forgive in C++23.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>
#include <rapidcheck/state.h>
