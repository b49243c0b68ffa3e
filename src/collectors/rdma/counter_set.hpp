// The counters of one port, or of a device as a whole: which files there are, and which series
// each of them feeds.
#pragma once

#include <string>
#include <vector>

#include "collectors/rdma/counter_file.hpp"
#include "fabricscope/batch.hpp"

namespace fabricscope::rdma {

class CounterSet {
 public:
  // `port` is empty for the device's own counters.
  explicit CounterSet(std::string port) : port_(std::move(port)) {}

  // Lists the folders again. A file that is gone stays, with its history, as one that fails, until
  // its folder is made anew. Files named in `taken` are left out: mlx4 repeats its ports' counters
  // for the device, and a sum must be right.
  void survey(const sys::Directory& device, const Choice& choice,
              std::span<const std::string_view> taken = {});
  bool survey_failed() const;

  // False if a folder is not the one that was surveyed, in which case that one was not read.
  bool read(const sys::Directory& device, Reading& reading);

  void emit(const std::string& device, Batch& batch) const;

  // What emit() gives for a common metric.
  std::optional<uint64_t> total(const Metric& metric) const;

  std::span<CounterFile> files() { return files_; }

 private:
  struct Listing {
    Folder folder;
    std::string path;  // below the device's folder
    sys::Directory::Stamp stamp;
    std::optional<Error> error;  // why it could not be listed
  };

  // One series. Files are known by their place in files_.
  struct Output {
    enum class Form : uint8_t { common, sum, larger, vendor, node_exporter };

    const Metric* metric;
    Form form;
    uint32_t file;
    std::optional<uint32_t> partner;
  };

  Result<void> list(const sys::Directory& device, Listing& listing);
  void plan(const Choice& choice, std::span<const std::string_view> taken);
  bool is_whole(const CounterFile& file, const Choice& choice) const;
  void plan_common(uint32_t index);
  std::optional<uint64_t> value_of(const Output& output) const;
  void emit(const Output& output, const std::string& device, Batch& batch) const;
  std::string path_of(Folder folder) const;

  std::string port_;
  std::vector<Listing> listings_;
  std::vector<CounterFile> files_;  // in the order of kFolders
  std::vector<Output> outputs_;
};

}  // namespace fabricscope::rdma
