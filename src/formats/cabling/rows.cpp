#include "formats/cabling/rows.hpp"

#include <algorithm>
#include <functional>

#include "fabricscope/text.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::cabling {
namespace {

// Nothing for a network that has no domains.
Result<std::optional<Network>> network_of(const Row& row) {
  const std::string word = letters_of(row.fields[kNetwork]);
  if (word.empty() || word == "scaleout" || word == "compute") {
    return std::optional(Network::scale_out);
  }
  if (word == "storage") return std::optional(Network::storage);
  if (word == "other" || word == "management" || word == "mgmt") return std::optional<Network>();
  return fault(row.line, "the network {} is not scale-out, storage or other",
               shown(row.fields[kNetwork]));
}

// Such as spine-2, or a leaf with no host. Taken for a host, it would tie its peers into one
// domain.
bool is_called_switch(std::string_view name) {
  return std::ranges::any_of(std::array{"spine", "leaf"}, [name](std::string_view word) {
    return starts_in_any_case(name, word) &&
           name.find_first_not_of("0123456789-_", word.size()) == name.npos;
  });
}

bool is_list(std::string_view field) {
  return std::ranges::any_of(field, [](char letter) { return letter == ',' || letter == '['; });
}

// Calls `take` for each row, and where that has a list of switches, for each of them.
class Unfolder {
 public:
  explicit Unfolder(std::function<Result<void>(const Row&)> take) : take_(std::move(take)) {}

  Result<void> operator()(const std::vector<Row>& rows) {
    for (const Row& row : rows) TRY(unfold(row));
    return {};
  }

 private:
  Result<void> unfold(const Row& row) {
    if (++count_ > kMostLinks) return fault(row.line, "there are over {} links", kMostLinks);
    // A switch that has an id is one switch, whatever its name holds.
    const bool has_ids = !row.fields[kSwitchId].empty() || !row.fields[kUpperId].empty();
    for (const Field field : {kSwitch, kUpper, kTop}) {
      if (has_ids || !is_list(row.fields[field])) continue;
      Row one = row;
      for (const std::string& name :
           TRY(expand_hostlist(row.fields[field]).within(fmt::format("line {}", row.line)))) {
        one.fields[field] = name;
        TRY(unfold(one));
      }
      return {};
    }
    return take_(row);
  }

  std::function<Result<void>(const Row&)> take_;
  size_t count_ = 0;
};

// Gives a short name the domain that it has elsewhere in the file, if that is only one.
class FullNames {
 public:
  void add(std::string_view name) {
    if (name.find('.') == name.npos || known_.contains(name)) return;
    index_.add(name, static_cast<uint32_t>(names_.size()));
    names_.push_back(known_.emplace(name, true).first->first);
  }

  std::string_view operator()(std::string_view name) const {
    if (names_.empty() || name.find('.') != name.npos) return name;
    const auto found = index_.find(name);
    return found ? names_[*found] : name;
  }

 private:
  ByText<bool> known_;
  std::vector<std::string_view> names_;
  NameIndex index_;
};

class Wiring {
 public:
  Result<void> note_full_names(const Row& row) {
    for (const Field field : {kSwitch, kUpper, kTop}) full_.add(row.fields[field]);
    if (row.fields[kHost].find('.') == std::string_view::npos) return {};
    for (const std::string& name : TRY(hosts_in(row))) full_.add(name);
    return {};
  }

  // Switches come first, since a row may have one where others have a host.
  Result<void> declare_switches(const Row& row) {
    const auto& fields = row.fields;
    const auto is_too_long = [](std::string_view field) { return field.size() > kMaxNameBytes; };
    if (std::any_of(fields.begin() + kHostPort, fields.end(), is_too_long)) {
      return fault(row.line, "a field is over {} bytes", kMaxNameBytes);
    }
    if (fields[kSwitch].empty()) {
      return fault(row.line, "the switch is missing; is the file cut off?");
    }
    if (!TRY(network_of(row))) return {};
    const bool is_misplaced = is_called_switch(fields[kHost]) && fields[kSwitchId].empty();
    for (const auto& [name, id] :
         {std::pair(fields[kSwitch], fields[kSwitchId]),
          std::pair(fields[kUpper], fields[kUpperId]), std::pair(fields[kTop], std::string_view()),
          std::pair(is_misplaced ? fields[kHost] : "", std::string_view())}) {
      if (name.empty()) continue;
      const size_t known = built_.cabling.switches.size();
      if (a_switch(name, id) == known) switch_names_.add(name, static_cast<uint32_t>(known));
    }
    return {};
  }

  Result<void> add(const Row& row) {
    const auto& fields = row.fields;
    const std::optional<Network> network = TRY(network_of(row));
    if (!network) return {};
    if (fields[kHost].empty() && fields[kUpper].empty()) {
      return fault(row.line, "the link has only one end; is the file cut off?");
    }
    const End middle{a_switch(fields[kSwitch], fields[kSwitchId]), fields[kSwitchPort]};
    if (!fields[kHost].empty()) TRY(add_hosts(row, middle, *network));
    if (fields[kUpper].empty()) return {};
    const End upper{a_switch(fields[kUpper], fields[kUpperId]), fields[kUpperPort]};
    // Beside a host, the switch's port is the host's.
    TRY(add_trunk(row.line, fields[kHost].empty() ? middle : End{middle.machine}, upper));
    if (fields[kTop].empty()) return {};
    return add_trunk(row.line, {upper.machine}, {a_switch(fields[kTop])});
  }

  Result<Cabling> finish() && {
    TRY(check_plugs());
    // A list of hosts' links alone does not say that the leaves have no uplinks.
    for (Switch& each : built_.cabling.switches) {
      each.is_surveyed = !built_.cabling.switch_links.empty();
    }
    return std::move(built_.cabling);
  }

 private:
  struct End {
    uint32_t machine;
    std::string_view port;
    bool is_host = false;
  };

  // One end of a cable.
  struct Plug {
    uint64_t socket;  // the machine, whether it is a host, and the port
    size_t line;
    uint32_t far;
    uint32_t far_port;
    bool is_far_a_host;
  };

  uint32_t a_switch(std::string_view name, std::string_view id = {}) {
    return built_.a_switch(id.empty() ? full_(name) : name, id);
  }

  static Result<std::vector<std::string>> hosts_in(const Row& row) {
    auto names = expand_hostlist(row.fields[kHost]);
    if (!names) return names.error().within(fmt::format("line {}", row.line));
    if (names->size() == 1 || is_list(row.fields[kHost])) return names;
    return fault(row.line, "{} is not a host's name, or a list with commas",
                 shown(row.fields[kHost]));
  }

  Result<void> add_hosts(const Row& row, const End& at, Network network) {
    const std::string_view port = row.fields[kHostPort];
    const auto names = TRY(hosts_in(row));
    if (built_.cabling.host_links.size() + names.size() > kMostLinks) {
      return fault(row.line, "there are over {} links", kMostLinks);
    }
    for (const std::string& written : names) {
      const std::string_view name = full_(written);
      if (const auto lower = built_.find_host(name) ? std::nullopt : switch_names_.find(name)) {
        TRY(add_trunk(row.line, {*lower, port}, at));
        continue;
      }
      const End host{built_.host(name), port, true};
      plug(row.line, at, host);
      if (!starts_in_any_case(port, "bond")) plug(row.line, host, at);
      built_.cabling.host_links.push_back(
          {at.machine, host.machine, std::string(at.port), std::string(port), network});
    }
    return {};
  }

  Result<void> add_trunk(size_t line, const End& lower, const End& upper) {
    if (lower.machine == upper.machine) {
      return fault(line, "{} is at both ends", shown(name_of(lower)));
    }
    plug(line, lower, upper);
    plug(line, upper, lower);
    built_.cabling.switch_links.push_back(
        {lower.machine, upper.machine, std::string(lower.port), std::string(upper.port)});
    return {};
  }

  void plug(size_t line, const End& near, const End& far) {
    if (near.port.empty()) return;
    const uint64_t machine = uint64_t{near.machine} << 1 | (near.is_host ? 1 : 0);
    plugs_.push_back({machine << 32 | number_of(near.port), line, far.machine, number_of(far.port),
                      far.is_host});
  }

  uint32_t number_of(std::string_view port) {
    if (const auto known = port_numbers_.find(port); known != port_numbers_.end()) {
      return known->second;
    }
    const auto [entry, is_new] = port_numbers_.emplace(lower_case(port), ports_.size());
    if (is_new) ports_.emplace_back(port);
    return port_numbers_.emplace(port, entry->second).first->second;
  }

  // A port takes one cable, though that may be listed twice.
  Result<void> check_plugs() {
    std::ranges::sort(plugs_, {},
                      [](const Plug& plug) { return std::pair(plug.socket, plug.line); });
    const auto first = std::ranges::adjacent_find(plugs_, [](const Plug& a, const Plug& b) {
      const bool is_same_port = a.far_port == b.far_port || a.far_port == 0 || b.far_port == 0;
      return a.socket == b.socket &&
             (a.far != b.far || a.is_far_a_host != b.is_far_a_host || !is_same_port);
    });
    if (first == plugs_.end()) return {};
    const End near{static_cast<uint32_t>(first->socket >> 33), ports_[first->socket & UINT32_MAX],
                   (first->socket >> 32 & 1) != 0};
    return fault(first[1].line, "port {} of {} already leads to {} on line {}", shown(near.port),
                 shown(name_of(near)), shown(name_of({first->far, {}, first->is_far_a_host})),
                 first->line);
  }

  const std::string& name_of(const End& end) const {
    return end.is_host ? built_.cabling.hosts[end.machine]
                       : built_.cabling.switches[end.machine].name;
  }

  Builder built_;
  FullNames full_;
  NameIndex switch_names_;
  std::vector<std::string_view> ports_{""};
  ByText<uint32_t> port_numbers_{{"", 0}};
  std::vector<Plug> plugs_;
};

}  // namespace

Result<Cabling> cabling_of(const std::vector<Row>& rows) {
  Wiring wiring;
  for (const auto pass : {&Wiring::note_full_names, &Wiring::declare_switches, &Wiring::add}) {
    TRY(Unfolder(std::bind_front(pass, &wiring))(rows));
  }
  return std::move(wiring).finish();
}

}  // namespace fabricscope::cabling
