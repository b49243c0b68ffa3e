#include "diagnose/sheet/values.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "fabricscope/text.hpp"
#include "formats/cabling/cells.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kFormulaStarts = "=+-@";

// InfiniBand's, over four lanes unless the name says otherwise.
constexpr std::pair<std::string_view, double> kGenerations[] = {
    {"sdr", 10},     {"ddr", 20},     {"qdr", 40},     {"fdr10", 40},   {"fdr", 56},
    {"edr", 100},    {"hdr", 200},    {"hdr100", 100}, {"hdr200", 200}, {"ndr", 400},
    {"ndr200", 200}, {"ndr400", 400}, {"xdr", 800}};

constexpr std::pair<char, double> kGigabitsPer[] = {{'t', 1e3}, {'g', 1}, {'m', 1e-3}, {'k', 1e-6}};

bool fits_any(std::string_view text, std::initializer_list<const char*> patterns) {
  const std::string whole(text);
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, whole.c_str(), FNM_CASEFOLD) == 0;
  });
}

// A mark before three digits parts thousands, and any other is the decimal point.
std::optional<double> number_of(std::string_view written) {
  std::string plain;
  for (size_t at = 0; at < written.size(); ++at) {
    const size_t digits =
        std::min(written.find_first_not_of(kDigits, at + 1), written.size()) - at - 1;
    if (kDigits.find(written[at]) != kDigits.npos) {
      plain += written[at];
    } else if (digits != 3) {
      plain += '.';
    }
  }
  return parse_real(plain);
}

// No port runs at 100 Mb/s or at 100,000 Gb/s, so the size tells the unit.
double in_likeliest_unit(double number) {
  while (number >= 1000 && number != 1600 && number != 3200) number /= 1000;
  return number;
}

std::string bare_version(std::string_view version) {
  version = trim(version.substr(0, version.find('(', 1)));
  if (fits_any(version, {"v[0-9]*"})) version.remove_prefix(1);
  std::string bare;
  for (const std::string_view part : split(version, '.')) {
    const auto number = parse_count(part);
    bare += (number ? std::to_string(*number) : lower_case(part)) + '.';
  }
  return bare;
}

}  // namespace

std::optional<double> gigabits_of(std::string_view speed) {
  const std::string word = cabling::letters_of(speed);
  for (const auto& [name, gigabits] : kGenerations) {
    if (std::string_view(word).substr(word.starts_with("4x") ? 2 : 0) == name) return gigabits;
  }
  const size_t end = std::min(speed.find_first_not_of("0123456789.,' "), speed.size());
  const std::string unit = cabling::letters_of(speed.substr(end));
  auto number = number_of(trim(speed.substr(0, end)));
  if (is_rounded_number(speed)) number = parse_real(speed);
  if (!number || *number <= 0) return std::nullopt;
  if (end == speed.size() || is_rounded_number(speed)) return in_likeliest_unit(*number);
  // "100G/200G" and "100G or 200G" are not one speed.
  if (fits_any(speed, {"*[gt/]*[/, ][0-9]*[0-9]g*", "*[gt]*[/, ][0-9]*[0-9] g*", "*/[0-9]*"}))
    return std::nullopt;
  for (const auto& [prefix, gigabits] : kGigabitsPer) {
    if (unit.starts_with(prefix)) return *number * gigabits;
  }
  return std::nullopt;
}

bool is_same_speed(double gigabits, double other) {
  return std::abs(gigabits - other) < 0.04 * other;  // FDR is called 56 and carries 54.5
}

bool is_same_version(std::string_view one, std::string_view other) {
  return bare_version(one) == bare_version(other);
}

bool is_pci_address(std::string_view name) {
  return name.find(':') != name.npos &&
         fits_any(name, {"*[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-7]"});
}

std::string host_port_key(std::string_view name) {
  std::string key = lower_case(name);
  if (is_pci_address(key)) {
    if (key.starts_with("pci")) key.erase(0, 4);
    // nvidia-smi has eight digits of domain, and lspci none.
    key.insert(0, key.size() == 7 ? "0000:" : "");
    while (key.size() > 12 && key[0] == '0') key.erase(0, 1);
    return key;
  }
  if (const size_t at = key.find(" port "); at != key.npos) key.replace(at, 6, "/");
  std::ranges::replace(key, ':', '/');
  std::erase(key, ' ');
  return key;
}

bool sounds_like_rdma_device(std::string_view name) {
  return fits_any(
      name, {"mlx[0-9]_*", "bnxt_re*", "irdma[0-9]*", "rxe*", "roce[ps]*", "ib[ps][0-9]*", "hfi1_*",
             "ionic_*", "efa_*", "erdma_*", "hns_*", "qedr*", "siw*"});
}

bool sounds_like_management(std::string_view name) {
  return fits_any(name, {"bmc*", "ipmi*", "idrac*", "ilo*", "xcc*", "mgmt*", "management*", "oob*",
                         "out?of?band", "console*", "psu*", "power*", "other"});
}

bool is_date(std::string_view cell) {
  if (cell.size() < 5 || cell.find_first_of("-./ ") == cell.npos) return false;
  constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdecmaioktdez";
  std::string letters = cabling::letters_of(cell);
  std::erase_if(letters, [](char letter) { return kDigits.find(letter) != kDigits.npos; });
  if (!letters.empty())
    return letters.size() == 3 && kMonths.find(letters) % 3 == 0 &&
           kMonths.find(letters) != kMonths.npos;
  return fits_any(cell, {"*[./-]*[./-]20[0-9][0-9]*", "20[0-9][0-9][./-]*[./-]*"});
}

bool is_rounded_number(std::string_view cell) {
  return cell.find('+') != cell.npos && fits_any(cell, {"[0-9]*e+[0-9][0-9]"});
}

std::string guarded(std::string_view cell) {
  std::string text;
  for (const char letter : cell) {
    text += letter;
    // Where the list separator is a semicolon, a spreadsheet begins a cell there, quotes or not.
    if (letter == ';') text += '\'';
  }
  const bool is_small_number =
      cell.size() < 10 && parse_count(cell) && (cell[0] != '0' || cell.size() == 1);
  const bool is_long_version = fits_any(cell, {"[0-9]*.*.[0-9][0-9][0-9]*"}) && !is_date(cell);
  const bool may_be_converted = cell.find_first_not_of("0123456789/.:-Ee ") == cell.npos &&
                                cell.find_first_of(kDigits) == 0 && !is_small_number &&
                                !is_long_version;
  const bool may_be_misread = cell.find_first_of(",;[*#'\"") != cell.npos ||
                              cell.starts_with("//") || cabling::is_empty_cell(cell) ||
                              is_date(cell) || is_rounded_number(cell);
  const bool is_formula = cell.find_first_of(kFormulaStarts) == 0;
  return !cell.empty() && (is_formula || may_be_converted || may_be_misread) ? '\'' + text : text;
}

std::string unguarded(std::string_view cell) {
  if (cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"')) {
    return std::string(cell.substr(2, cell.size() - 3));
  }
  if (!cell.starts_with('\'')) return std::string(cell);
  std::string text;
  for (size_t at = 1; at < cell.size(); ++at) {
    if (cell[at] != '\'' || cell[at - 1] != ';') text += cell[at];
  }
  return text;
}

}  // namespace fabricscope::diagnose::sheet
