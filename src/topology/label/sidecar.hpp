// Keeps one Node's labels true, with as few requests as that takes.
#pragma once

#include <map>
#include <string>

#include "clients/daemon.hpp"
#include "fabricscope/settings.hpp"
#include "topology/label/keys.hpp"

namespace fabricscope::topology::label {

struct Options {
  std::string node;
  std::string map_path;
  daemon_client::Address daemon;
  Settings cluster;  // with no server, a dry run takes the Node to have no labels
  Keys keys;
  std::map<std::string_view, uint64_t> rails;  // by network, as in Subject
  Duration interval = 10s;                     // between looks at the map or the daemon
  Duration settle = 30s;                       // how long a change must last
  Duration resync = 5min;  // the longest time between reads of the Node, and between tries
  bool dry_run = false;
  bool condition = false;    // it also keeps the Node's condition
  Duration recovery = 5min;  // how long a fault must have been gone
};

// Outlasts every failure. It has nothing to save, so the process may end at any moment.
[[noreturn]] void keep_labelled(const Options& options);

// Writes what one look shows. It fails if that left a network undecided.
Result<void> label_once(const Options& options);

Result<void> remove_labels(const Options& options);

}  // namespace fabricscope::topology::label
