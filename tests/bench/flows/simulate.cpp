// Prints the share of simulated minutes whose estimate is within 10%. One real minute says little
// about an error that is mostly chance.
//
// usage: bench-flows-simulate RATE PERIOD DUTY
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "flows_simulation.hpp"

int main(int count, char** words) {
  using namespace fabricscope;
  constexpr int kMinutes = 1000;
  if (count != 4) return 2;
  const auto number = [&](int word) { return std::strtod(words[word], nullptr); };
  int within = 0;
  for (uint64_t seed = 0; seed < kMinutes; ++seed) {
    flows::Simulation simulation(seed, {.hit_seconds = 1.4e-6});
    within += std::abs(simulation.run({number(1), number(2), number(3)}, 1min).error) <= 0.1;
  }
  fmt::print("{:.1f}%\n", 100.0 * within / kMinutes);
}
