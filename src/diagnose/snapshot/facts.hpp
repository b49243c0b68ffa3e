// What stays the same until somebody or something changes it. `diff` walks this table.
#pragma once

#include <span>

#include "diagnose/snapshot/diff.hpp"

namespace fabricscope::diagnose {

struct Fact {
  enum Trait : uint8_t {
    own = 1,       // no other node would have the same
    optional = 2,  // to have none is a change, and not just something that went unread
    unique = 4,    // one place has it at a time, so it can be traced to where it was
    resets = 8,    // the device's counters do not survive its change
  };
  using Text = std::string (*)(const Observation&);

  ChangeKind kind;
  std::string_view metric;
  std::string_view noun;
  // The labels that say it, or else how to read the series. Empty text is no value; several series
  // at one place make a list.
  std::variant<std::string_view, Text> value;
  unsigned traits = 0;
  std::string_view per{};      // a label with one such fact for each of its values
  std::string_view changed{};  // in place of "NOUN changed"
};

// The first row says which devices there are.
std::span<const Fact> facts();

}  // namespace fabricscope::diagnose
