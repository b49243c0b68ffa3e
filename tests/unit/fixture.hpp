// What most tests need: a file tree in a few lines, a clock that they move, a pass to look at.
#pragma once

#include <atomic>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "fabricscope/collector.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::test {

// A temporary folder.
class Tree {
 public:
  using Files = std::initializer_list<std::pair<std::string, std::string>>;

  Tree();
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  const std::string& root() const { return root_; }
  std::string path(const std::string& relative) const { return root_ + "/" + relative; }

  // Writes each file under `folder`, with a newline as sysfs does.
  void write(const std::string& folder, Files files) const;
  void link(const std::string& from, const std::string& to) const;
  void rename(const std::string& from, const std::string& to) const;
  void remove(const std::string& relative) const;

  // An RDMA device on a PCI function, laid out as the kernel does; a VF if `physical` is given.
  void add_pci_device(const std::string& name, const std::string& address,
                      const std::string& physical = {}) const;

 private:
  std::string root_;
};

class ManualClock {
 public:
  ManualClock();

  void advance(Duration by) { elapsed_ = elapsed_.load() + by; }
  const Clock& clock() const { return clock_; }

 private:
  std::atomic<Duration> elapsed_{};
  Clock clock_;
};

// Keyed as on /metrics: name{label="value"}.
using Series = std::map<std::string, double>;

Series series_of(const Batch& batch);
std::vector<std::string> problems_of(const Batch& batch);

struct Pass {
  Result<void> outcome;
  Series series;
  std::vector<std::string> problems;
};

// A node to run collectors on, whose sysfs is `tree`.
struct Node {
  Node();

  void set(const Option& option, std::string_view text);
  Context context();  // with a fresh inventory

  // Lets one interval go by and makes a pass.
  Pass pass(Collector& collector);

  Tree tree;
  ManualClock time;
  Settings settings;
  Inventory inventory;
};

}  // namespace fabricscope::test
