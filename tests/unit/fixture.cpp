#include "fixture.hpp"

#include <catch2/catch.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace fabricscope::test {

namespace fs = std::filesystem;

Tree::Tree() : root_(fs::canonical(fs::temp_directory_path()) / "fabricscope-XXXXXX") {
  REQUIRE(mkdtemp(root_.data()) != nullptr);
}

Tree::~Tree() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Tree::write(const std::string& folder, Files files) const {
  for (const auto& [name, content] : files) {
    const fs::path file = fs::path(path(folder)) / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file) << content << '\n';
  }
}

void Tree::link(const std::string& from, const std::string& to) const {
  fs::create_directories(fs::path(path(from)).parent_path());
  fs::create_directories(path(to));
  fs::create_symlink(path(to), path(from));
}

void Tree::rename(const std::string& from, const std::string& to) const {
  fs::rename(path(from), path(to));
}

void Tree::remove(const std::string& relative) const {
  REQUIRE(fs::remove_all(path(relative)) > 0);
}

void Tree::add_pci_device(const std::string& name, const std::string& address,
                          const std::string& physical) const {
  const std::string function = "devices/pci0000:00/" + address;
  const std::string device = function + "/infiniband/" + name;
  link("class/infiniband/" + name, device);
  link(device + "/device", function);
  link(function + "/driver", "bus/pci/drivers/mlx5_core");
  if (!physical.empty()) link(function + "/physfn", "devices/pci0000:00/" + physical);
  write(device + "/ports/1", {{"state", "4: ACTIVE"},
                              {"phys_state", "5: LinkUp"},
                              {"rate", "400 Gb/sec (4X NDR)"},
                              {"link_layer", "Ethernet"}});
}

ManualClock::ManualClock()
    : clock_{[this] { return Instant(1000h) + elapsed_.load(); },
             [this] { return WallTime(1'800'000'000s) + elapsed_.load(); }} {}

Series series_of(const Batch& batch) {
  Series series;
  for (const Sample& sample : batch.samples()) {
    std::string key(sample.metric->name);
    if (sample.labels_size > 0) key += fmt::format("{{{}}}", batch.labels(sample));
    if (!series.emplace(key, sample.value.real()).second) FAIL("added twice: " << key);
  }
  return series;
}

std::vector<std::string> problems_of(const Batch& batch) {
  std::vector<std::string> messages;
  for (const Error& problem : batch.problems()) messages.push_back(problem.message);
  return messages;
}

Node::Node() {
  set(kSysfs, tree.root());
}

void Node::set(const Option& option, std::string_view text) {
  if (const auto done = settings.set(option, text); !done) FAIL(done.error().message);
}

Context Node::context() {
  inventory = *take_inventory(settings, inventory);
  return {settings, inventory, time.clock()};
}

Pass Node::pass(Collector& collector) {
  time.advance(settings.get(kInterval));
  Batch batch;
  Result<void> outcome = collector.collect(context(), batch);
  return {std::move(outcome), series_of(batch), problems_of(batch)};
}

}  // namespace fabricscope::test
