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

  // Lists the folders again. Files that are still there keep their history. A common metric in
  // `taken` is left out: mlx4 repeats its ports' counters for the device, and a sum must be right.
  void survey(const sys::Directory& device, const Choice& choice,
              std::span<const Metric* const> taken = {});

  bool survey_failed() const { return !unlisted_.empty(); }

  // False if a folder is not the one that was surveyed, in which case that one was not read.
  bool read(const sys::Directory& device, Reading& reading);

  void emit(const std::string& device, Batch& batch) const;
  // What the last survey could not list, or missed since the one before.
  void report_survey(const std::string& device, Batch& batch);

  std::span<CounterFile> files() { return files_; }
  void list_metrics(std::vector<const Metric*>& metrics) const;

 private:
  struct Listing {
    Folder folder;
    std::string path;  // below the device's folder
    sys::Directory::Stamp stamp;
  };

  // One series. Files are known by their place in files_.
  struct Output {
    enum class Form : uint8_t { common, sum, larger, vendor, node_exporter };

    const Metric* metric;
    Form form;
    uint16_t file;
    std::optional<uint16_t> partner;
  };

  Result<void> list(const sys::Directory& device, Folder folder, const Choice& choice,
                    std::vector<CounterFile>& known, std::span<const Listing> before);
  void plan(const Choice& choice, std::span<const Metric* const> taken);
  void plan_common(uint16_t index);
  void emit(const Output& output, const std::string& device, Batch& batch) const;
  std::string path_of(Folder folder) const;

  std::string port_;
  std::vector<Listing> listings_;
  std::vector<CounterFile> files_;  // in the order of kFolders
  std::vector<Output> outputs_;
  std::vector<Error> unlisted_;
  std::vector<Error> vanished_;
};

}  // namespace fabricscope::rdma
