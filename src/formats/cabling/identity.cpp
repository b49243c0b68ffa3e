#include "formats/cabling/identity.hpp"

#include "fabricscope/text.hpp"

namespace fabricscope::cabling {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

size_t start_of_numbers(std::string_view port) {
  const size_t digit = port.find_first_of("0123456789");
  return digit == port.npos ? 0 : digit;
}

std::string port_word(std::string_view port) {
  std::string word = lower_case(port.substr(0, start_of_numbers(port)));
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '-' || letter == '#'; });
  return word == "port" || word == "p" ? "" : word;
}

}  // namespace

std::string full_name(std::string_view name) {
  if (name.size() > 1 && name.ends_with('.') && !name.ends_with("..")) name.remove_suffix(1);
  return lower_case(name);
}

std::string short_name(std::string_view name) {
  std::string full = full_name(name);
  // No DNS name ends in a number.
  const bool has_domain = full.find_first_not_of("0123456789", full.rfind('.') + 1) != full.npos;
  if (has_domain) full.resize(std::min(full.find('.', 1), full.size()));
  return full;
}

bool differs_by_domain(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  return full_name(one) != full_name(other) && full_name(one) == short_name(other);
}

bool is_same_machine(std::string_view one, std::string_view other) {
  return one == other || full_name(one) == full_name(other) || differs_by_domain(one, other);
}

std::string port_numbers(std::string_view port) {
  // A program that took the column for numbers writes 7.0.
  if (port.ends_with(".0") && parse_real(port)) port.remove_suffix(2);
  const std::string rest = lower_case(port.substr(start_of_numbers(port)));
  std::string numbers;
  for (size_t at = 0; at < rest.size(); ++at) {
    const bool is_padding =
        rest[at] == '0' && is_digit(rest[at + 1]) && (numbers.empty() || !is_digit(numbers.back()));
    if (!is_padding && rest[at] != ' ') numbers += rest[at];
  }
  return numbers;
}

bool is_same_port(std::string_view one, std::string_view other) {
  if (one == other) return true;
  if (port_numbers(one) != port_numbers(other)) return false;
  const std::string word = port_word(one);
  const std::string other_word = port_word(other);
  return word.starts_with(other_word) || other_word.starts_with(word);
}

std::string bare_id(std::string_view id) {
  const std::string whole = lower_case(id);
  std::string digits = whole.substr(whole.starts_with("0x") ? 2 : 0);
  std::erase(digits, ':');
  return digits.empty() || digits.find_first_not_of("0123456789abcdef") != digits.npos ? whole
                                                                                       : digits;
}

std::string_view switch_name_in(std::string_view description) {
  if (!description.starts_with("MF0;")) return description;
  const size_t colon = description.find(':');
  // A director's leaf and spine modules share a name, and differ in "/L01/U1".
  const bool is_module = description.find('/') != description.rfind('/');
  return description.substr(4,
                            is_module || colon == description.npos ? description.npos : colon - 4);
}

void NameIndex::add(std::string_view name, uint32_t index) {
  const auto enter = [index](Entries& entries, const std::string& key) {
    std::optional<uint32_t>& entry = entries.emplace(key, index).first->second;
    if (entry != index) entry.reset();
  };
  if (name.empty()) return;
  enter(by_full_name_, full_name(name));
  if (short_name(name) != full_name(name)) enter(by_short_name_, short_name(name));
}

std::optional<uint32_t> NameIndex::find(std::string_view name) const {
  const std::string full = full_name(name);
  if (const auto same = by_full_name_.find(full); same != by_full_name_.end()) return same->second;
  const std::string brief = short_name(name);
  const Entries& others = brief == full ? by_short_name_ : by_full_name_;
  const auto near = others.find(brief);
  return near == others.end() ? std::nullopt : near->second;
}

}  // namespace fabricscope::cabling
