// Precompiled for the unit tests.
#include <catch2/catch.hpp>

#include <random>

#include "pch/common.hpp"
