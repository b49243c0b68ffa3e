// A port takes one cable, though a sheet may list that twice.
#include <algorithm>

#include "diagnose/sheet/sheet.hpp"
#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using cabling::fault;
using cabling::is_same_machine;
using cabling::is_same_port;
using cabling::shown;

constexpr std::pair<std::string_view Row::*, std::string_view> kFacts[] = {
    {&Row::speed, "speed"},
    {&Row::module, "module"},
    {&Row::module_serial, "module's serial number"},
    {&Row::module_firmware, "module's firmware"},
    {&Row::firmware, "firmware"},
    {&Row::label, "label"}};

bool may_be_same(const End& one, const End& other) {
  if (!one.is_named() || !other.is_named()) return true;
  const bool is_one_machine = one.id.empty() || other.id.empty()
                                  ? is_same_machine(one.machine, other.machine)
                                  : cabling::bare_id(one.id) == cabling::bare_id(other.id);
  return is_one_machine &&
         (one.port.empty() || other.port.empty() || is_same_port(one.port, other.port));
}

// A bond's name stands for several ports.
std::string near_key(const Row& row) {
  std::string port = host_port_key(row.port());
  if (port.empty() || port.find("bond") != port.npos) return {};
  if (parse_count(port)) port.insert(0, host_port_key(row.device) + host_port_key(row.pci_address));
  return key_of({row.near.machine, {}, row.near.id}) + port;
}

Result<void> merge(Row& first, Row& again) {
  if (!may_be_same(first.far, again.far)) {
    return fault(again.line, "{} leads to {} here, and to {} on line {}",
                 shown(title_of({again.near.machine, again.port()})), shown(title_of(again.far)),
                 shown(title_of(first.far)), first.line);
  }
  if (first.far.port.empty() && again.far.is_named()) first.far = again.far;
  for (const auto& [fact, name] : kFacts) {
    const std::string_view said = again.*fact;
    if ((first.*fact).empty()) first.*fact = said;
    if (said.empty() || lower_case(said) == lower_case(first.*fact) ||
        (fact == &Row::speed && gigabits_of(said) == gigabits_of(first.speed))) {
      continue;
    }
    return fault(again.line, "the {} of {} is {} here, and {} on line {}", name,
                 shown(title_of({again.near.machine, again.port()})), shown(said),
                 shown(first.*fact), first.line);
  }
  again.line = 0;
  return {};
}

// Calls `take` with each row and the first before it that has its key, unless that is empty.
template <class Key, class Take>
Result<void> for_each_repeat(std::vector<Row>& rows, Key key, Take take) {
  std::vector<std::pair<size_t, size_t>> hashes;
  hashes.reserve(rows.size());
  for (size_t at = 0; at < rows.size(); ++at) {
    const std::string text = key(rows[at]);
    if (!text.empty()) hashes.emplace_back(std::hash<std::string>()(text), at);
  }
  std::ranges::sort(hashes);
  for (size_t first = 0, at = 1; at < hashes.size(); ++at) {
    Row& one = rows[hashes[first].second];
    Row& other = rows[hashes[at].second];
    if (hashes[at].first != hashes[first].first || key(one) != key(other)) {
      first = at;
    } else {
      TRY(one.line <= other.line ? take(one, other) : take(other, one));
    }
  }
  return {};
}

}  // namespace

std::string title_of(const End& end) {
  const std::string_view name = end.machine.empty() ? end.id : end.machine;
  if (name.empty() || end.port.empty()) return fmt::format("{}{}", name, end.port);
  return fmt::format("{} {}{}", name, parse_count(end.port) ? "port " : "", end.port);
}

std::string key_of(std::string_view machine, std::string_view port) {
  return cabling::short_name(machine) + '\n' + cabling::port_numbers(port);
}

std::string key_of(const End& end) {
  return end.id.empty() ? key_of(end.machine, end.port)
                        : key_of(cabling::bare_id(end.id), end.port);
}

Result<void> settle(std::vector<Row>& rows) {
  TRY(for_each_repeat(rows, near_key, [](Row& first, Row& again) {
    return is_same_machine(first.near.machine, again.near.machine) ? merge(first, again)
                                                                   : Result<void>();
  }));
  std::erase_if(rows, [](const Row& row) { return row.line == 0; });
  const auto far_key = [](const Row& row) { return row.far.port.empty() ? "" : key_of(row.far); };
  return for_each_repeat(rows, far_key, [](const Row& first, const Row& again) -> Result<void> {
    if (!may_be_same(first.far, again.far)) return {};
    return fault(again.line, "{} takes the cable of {} here, and that of {} on line {}",
                 shown(title_of(again.far)), shown(title_of({again.near.machine, again.port()})),
                 shown(title_of({first.near.machine, first.port()})), first.line);
  });
}

}  // namespace fabricscope::diagnose::sheet
