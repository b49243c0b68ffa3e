#include "diagnose/sheet/sockets.hpp"

#include <algorithm>

#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

using Outcome = Binding::Outcome;
using Sockets = std::vector<const Socket*>;

std::string word_of(std::string_view port) {
  return cabling::letters_of(port.substr(0, port.find_first_of("0123456789")));
}

std::vector<std::string> names_in(const Row& row) {
  const bool is_number =
      parse_count(row.near.port) && !(row.device.empty() && row.pci_address.empty());
  std::vector<std::string> names;
  if (!row.near.port.empty() && !is_number) names.push_back(host_port_key(row.near.port));
  for (const std::string_view adapter : {row.device, row.pci_address}) {
    if (adapter.empty()) continue;
    names.push_back(host_port_key(adapter) + (is_number ? '/' + std::string(row.near.port) : ""));
  }
  return names;
}

// Those that have all of the row's names that any has. Nothing if the names are of different ones.
std::optional<Sockets> candidates_for(const Row& row, std::span<const Socket> sockets) {
  Sockets common;
  const bool is_on_a_switch = !sockets.empty() && sockets[0].is_on_a_switch;
  for (const std::string& name :
       is_on_a_switch ? std::vector{cabling::port_numbers(row.port())} : names_in(row)) {
    if (name.empty()) continue;
    Sockets named;
    for (const Socket& socket : sockets) {
      if (std::ranges::count(socket.names, name) > 0) named.push_back(&socket);
    }
    if (named.empty()) continue;
    if (common.empty()) common = named;
    std::erase_if(common, [&](const Socket* one) { return std::ranges::count(named, one) == 0; });
    if (common.empty()) return std::nullopt;
  }
  return common;
}

class Binder {
 public:
  explicit Binder(std::span<const Socket> sockets) : sockets_(sockets), rows_(sockets.size()) {}

  void add(const Row& row) {
    std::optional<Sockets> candidates = candidates_for(row, sockets_);
    if (!candidates) return bindings_.push_back({&row, Outcome::names_differ});
    if (row.port().empty()) {
      for (const Socket& socket : sockets_) candidates->push_back(&socket);
    } else if (candidates->empty()) {
      return bindings_.push_back({&row, Outcome::absent});
    } else if (candidates->size() == 1 || !row.far.is_named()) {
      for (const Socket* socket : *candidates) take(row, *socket);
      return;
    }
    open_.emplace_back(&row, std::move(*candidates));
  }

  std::vector<Binding> finish() {
    std::erase_if(open_, [this](const auto& open) {
      const auto& [row, candidates] = open;
      for (const Socket* socket : candidates) {
        if (!is_free(socket) || !socket->hears(row->far)) continue;
        take(*row, *socket);
        return true;
      }
      return false;
    });
    for (auto& [row, candidates] : open_) {
      std::erase_if(candidates, [this](const Socket* socket) { return !is_free(socket); });
      if (row->port().empty()) {
        bindings_.push_back({row, Outcome::absent});
      } else if (candidates.size() == 1) {
        take(*row, *candidates[0]);
      } else {
        bindings_.push_back({row, Outcome::several});
      }
    }
    return std::move(bindings_);
  }

 private:
  bool is_free(const Socket* socket) const { return rows_[socket - sockets_.data()] == nullptr; }

  void take(const Row& row, const Socket& socket) {
    const Row*& earlier = rows_[&socket - sockets_.data()];
    if (earlier != nullptr && row.far.is_named() && key_of(earlier->far) != key_of(row.far)) {
      return bindings_.push_back({&row, Outcome::said_twice, &socket, earlier});
    }
    if (row.far.is_named()) earlier = &row;
    bindings_.push_back({&row, Outcome::found, &socket});
  }

  std::span<const Socket> sockets_;
  std::vector<const Row*> rows_;  // that gives each socket its far end
  std::vector<std::pair<const Row*, Sockets>> open_;
  std::vector<Binding> bindings_;
};

}  // namespace

bool is_that_machine(const End& expected, const Heard& heard) {
  if (!expected.id.empty() && !heard.id.empty()) {
    return expected.id == heard.id || cabling::bare_id(expected.id) == cabling::bare_id(heard.id);
  }
  return cabling::is_same_machine(expected.machine, heard.machine) ||
         cabling::is_same_machine(cabling::switch_name_in(expected.machine), heard.machine) ||
         (!heard.id.empty() && cabling::bare_id(expected.machine) == cabling::bare_id(heard.id));
}

bool is_that_port(const End& expected, const Heard& heard) {
  if (expected.port.empty() || expected.port == heard.port) return true;
  // SONiC's Ethernet8 has the alias Eth3, so there Eth8 is not short for it.
  const std::string word = word_of(expected.port);
  for (const std::string_view alias : {heard.port_id, heard.port_description}) {
    if (word.empty() || word_of(alias) != word || word_of(heard.port) == word) continue;
    return cabling::is_same_port(expected.port, trim(alias.substr(0, alias.find('('))));
  }
  return !heard.port.empty() && cabling::is_same_port(expected.port, heard.port);
}

bool Socket::hears(const End& expected) const {
  return std::ranges::any_of(heard, [&](const Heard& one) {
    return is_that_machine(expected, one) && is_that_port(expected, one);
  });
}

std::string port_name(const Place& place) {
  if (!place.netdev.empty() || place.port.empty())
    return place.netdev.empty() ? place.device : place.netdev;
  return place.device + '/' + place.port;
}

std::vector<Binding> bind_rows(std::span<const Row* const> rows, std::span<const Socket> sockets) {
  Binder binder(sockets);
  for (const Row* row : rows) binder.add(*row);
  return binder.finish();
}

Finding ambiguity_of(const Binding& binding) {
  const Row& row = *binding.row;
  Finding finding{"sheet_unclear", Severity::unknown};
  if (binding.outcome == Outcome::several) {
    finding.evidence =
        fmt::format("Line {} of the sheet has {}, which is several ports", row.line, row.port());
    finding.next = "Name one of them, by its netdev or as in mlx5_0/1.";
  } else if (binding.outcome == Outcome::names_differ) {
    std::string names;
    for (const std::string& name : names_in(row)) names += (names.empty() ? "" : " and ") + name;
    finding.evidence =
        fmt::format("Line {} of the sheet has {}, which are not one port here", row.line, names);
    finding.next = "See whether the adapters were renamed or moved, and correct the row.";
  } else {
    finding.place = binding.socket->place;
    finding.evidence =
        fmt::format("Line {} of the sheet leads it to {}, and line {} to {}", binding.earlier->line,
                    title_of(binding.earlier->far), row.line, title_of(row.far));
    finding.next = "Correct one of the two rows.";
  }
  return finding;
}

std::string source_of(const Row& row) {
  return fmt::format("line {}{}{}", row.line, row.label.empty() ? "" : ", cable ", row.label);
}

}  // namespace fabricscope::diagnose::sheet
