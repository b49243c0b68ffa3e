// Reads the module in one cage, in few requests and without mixing it up with its successor.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "fabricscope/backoff.hpp"
#include "formats/eeprom/decode.hpp"

namespace fabricscope::optics {

using Fetch = std::function<Result<std::vector<uint8_t>>(const eeprom::Range& range)>;

struct Reading {
  eeprom::Module module;
  std::vector<Error> gaps;  // the pages that it had to do without
  Duration rest{};          // how long to leave the module alone, if longer than the interval
};

// A reading takes several requests, and a hand can pull the module between any two. So each begins
// with the identifier and ends with the label, and counts only if both are the known module's.
class ModuleReader {
 public:
  // `interval` is how often this is called, and paces the retries of a page that fails.
  Result<Reading> read(const Fetch& fetch, Instant now, Duration interval);

 private:
  struct Known {
    uint8_t identifier;
    const eeprom::Standard* standard;
    std::vector<uint8_t> label;
    eeprom::Memory constant;
    std::map<eeprom::PageId, Backoff> failing;
    Duration rest{};
  };
  class Visit;

  static Result<Known> meet(const Fetch& fetch);

  std::optional<Known> known_;
};

}  // namespace fabricscope::optics
