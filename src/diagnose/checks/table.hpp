// Every check there is.
#pragma once

#include <span>
#include <string_view>

#include "diagnose/checks/rules.hpp"

namespace fabricscope::diagnose {

struct Check {
  std::string_view name;
  std::string_view group;
  Scope scope;
  // The checks whose findings at the same place are its symptoms, and so are theirs in turn. They
  // come later in the table. Names and groups are parted by spaces, and `*` is all that follow.
  std::string_view explains{};
};

// Causes before their symptoms.
std::span<const Check> all_checks();
const Check* find_check(std::string_view name);  // null if there is none
const Check& check_of(const Finding& finding);   // which every rule's findings have

bool explains(const Check& cause, const Check& symptom);

std::span<Rules* const> all_rules();

}  // namespace fabricscope::diagnose
