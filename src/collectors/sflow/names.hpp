// What switches and ports are called in labels: an alias, else their own name, else their id.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/settings.hpp"

namespace fabricscope::sflow {

// The label of all that is past a limit.
inline constexpr std::string_view kOther = "other";

struct Name {
  explicit Name(std::string_view its_id) : id(its_id), label(its_id) {}

  // Takes the name that a switch sent, and says whether it is new.
  bool learn(std::string_view sent);

  std::string id;     // an agent's address, or an ifIndex
  std::string given;  // printable; empty until the switch has said
  std::string label;
};

// OLD=NEW for a switch, and SWITCH/OLD=NEW for a port. A * in OLD stands for any text, and a * in
// NEW repeats it.
struct Alias {
  static Result<Alias> of_switch(std::string_view text);
  static Result<Alias> of_port(std::string_view text);

  std::optional<std::string> apply(std::string_view name) const;

  std::string switches;  // a shell pattern
  std::string from;
  std::string to;
};

class Aliases {
 public:
  Aliases() = default;
  Aliases(const TextList& checked_switches, const TextList& checked_ports);

  void label_switch(Name& name) const;
  void label_port(const Name& its_switch, Name& name) const;

 private:
  std::vector<Alias> switches_;
  std::vector<Alias> ports_;
};

// Two things with one label would be one series, so those that share one go by their ids. Returns
// the labels that were shared.
std::vector<std::string> make_labels_distinct(std::span<Name* const> names);

}  // namespace fabricscope::sflow
