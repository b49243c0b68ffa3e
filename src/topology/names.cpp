#include "topology/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fabricscope/text.hpp"
#include "formats/cabling/identity.hpp"

namespace fabricscope::topology {
namespace {

constexpr size_t kDigestDigits = 10;

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

// FNV-1a, folded. Nodes carry the result as labels, so it can never change.
uint64_t digest(const std::set<std::string>& identities) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const std::string& identity : identities) {
    for (const char byte : identity + '\n') {
      hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
    }
  }
  constexpr size_t kBits = 4 * kDigestDigits;
  return (hash ^ hash >> kBits) & ((uint64_t{1} << kBits) - 1);
}

}  // namespace

std::string identity_of(const cabling::Switch& heard) {
  return heard.id.empty() ? cabling::full_name(heard.name) : cabling::bare_id(heard.id);
}

std::string domain_name(const Level& level, std::span<const cabling::Switch> switches) {
  std::set<std::string> identities;
  std::set<std::string> names;
  for (const cabling::Switch& one : switches) {
    identities.insert(identity_of(one));
    names.insert(slug(cabling::short_name(cabling::switch_name_in(one.name))));
  }
  std::string_view first = names.empty() ? std::string_view() : *names.begin();
  if (first.starts_with(level.name)) first.remove_prefix(level.name.size());
  return fmt::format(
      "{}-{:0{}x}",
      slug(fmt::format("{}-{}", level.name, first), kMaxLabelBytes - kDigestDigits - 1),
      digest(identities), kDigestDigits);
}

std::string slug(std::string_view text, size_t max_bytes) {
  std::string made;
  for (const char letter : lower_case(text)) {
    if (is_alphanumeric(letter)) {
      made += letter;
    } else if (!made.empty() && made.back() != '-') {
      made += '-';
    }
  }
  made.resize(std::min(made.size(), max_bytes));
  if (made.ends_with('-')) made.pop_back();
  return made;
}

bool is_domain_name(std::string_view text) {
  const auto is_allowed = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_'; };
  return !text.empty() && text.size() <= kMaxLabelBytes && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && std::ranges::all_of(text, is_allowed);
}

}  // namespace fabricscope::topology
