#include "collectors/rdma/counter_set.hpp"

#include <algorithm>

#include "collectors/rdma/metrics.hpp"
#include "collectors/rdma/node_exporter.hpp"

namespace fabricscope::rdma {
namespace {

// hfi1, the most generous driver, has about 1,000 for a device.
constexpr size_t kMostFiles = 4096;

// These are 64 bits wide wherever they are not stuck, so a flag of 0 would say nothing.
bool is_usually_wide(const CounterFile& file) {
  return file.name().ends_with("_data") || file.name().ends_with("_packets");
}

}  // namespace

std::string CounterSet::path_of(Folder folder) const {
  return port_.empty() ? std::string(name_of(folder))
                       : fmt::format("ports/{}/{}", port_, name_of(folder));
}

void CounterSet::survey(const sys::Directory& device, const Choice& choice,
                        std::span<const Metric* const> taken) {
  std::vector<CounterFile> known = std::exchange(files_, {});
  const std::vector<Listing> before = std::exchange(listings_, {});
  unlisted_.clear();
  for (const Folder folder : kFolders) {
    if (port_.empty() && folder != Folder::hw_counters) continue;
    const auto listed = list(device, folder, choice, known, before);
    if (!listed && listed.error().code != ENOENT) unlisted_.push_back(listed.error());
  }
  for (const CounterFile& file : known) {
    if (survey_failed() || !choice.counters.passes(file.name())) continue;
    vanished_.push_back(
        failure(Cause::missing, "{}/{}: is gone", path_of(file.folder()), file.name()));
  }
  plan(choice, taken);
  files_.shrink_to_fit();
  outputs_.shrink_to_fit();
}

Result<void> CounterSet::list(const sys::Directory& device, Folder folder, const Choice& choice,
                              std::vector<CounterFile>& known, std::span<const Listing> before) {
  const std::string path = path_of(folder);
  const sys::Directory directory = TRY(device.folder(path));
  const sys::Directory::Stamp stamp = TRY(directory.stamp().within(path));
  const auto entries = TRY(directory.list().within(path));
  const auto earlier = std::ranges::find(before, folder, &Listing::folder);
  const bool same_folder = earlier != before.end() && earlier->stamp.inode == stamp.inode;
  listings_.push_back({folder, path, stamp});

  for (const auto& entry : entries) {
    if (!choice.counters.passes(entry.name)) continue;
    if (files_.size() == kMostFiles) {
      return failure(Cause::limit, "{}: more than {} files", path, kMostFiles);
    }
    const auto old = std::ranges::find_if(known, [&](const CounterFile& file) {
      return file.folder() == folder && file.name() == entry.name;
    });
    if (old != known.end() && same_folder) {
      if (earlier->stamp != stamp) old->close();
      files_.push_back(std::move(*old));
    } else {
      files_.emplace_back(folder, entry.name);
    }
    if (old != known.end()) known.erase(old);
  }
  return {};
}

void CounterSet::plan(const Choice& choice, std::span<const Metric* const> taken) {
  outputs_.clear();
  for (uint16_t index = 0; index < files_.size(); ++index) {
    const CounterFile& file = files_[index];
    const CounterName& meaning = file.meaning();
    if (meaning.metric != nullptr) {
      if (std::ranges::count(taken, meaning.metric) == 0) plan_common(index);
    } else if (meaning.kind == Kind::level) {
      outputs_.push_back({&metric("fabric_rdma_vendor_value"), Output::Form::vendor, index});
    } else if (meaning.kind != Kind::milliseconds) {
      outputs_.push_back(
          {&metric("fabric_rdma_vendor_counter_total"), Output::Form::vendor, index});
    }

    if (!choice.node_exporter || port_.empty()) continue;
    const std::string path = fmt::format("{}/{}", name_of(file.folder()), file.name());
    if (const Metric* theirs = node_exporter::metric_for(path)) {
      outputs_.push_back({theirs, Output::Form::node_exporter, index});
    }
  }

  for (uint16_t index = 0; index < files_.size(); ++index) {
    files_[index].set_wanted(std::ranges::any_of(outputs_, [&](const Output& output) {
      return output.file == index || output.partner == index;
    }));
  }
}

// Where two files mean the same, the first in kFolders has the metric and the other is not read.
void CounterSet::plan_common(uint16_t index) {
  const CounterFile& file = files_[index];
  const auto holder = std::ranges::find(outputs_, file.meaning().metric, &Output::metric);
  if (holder == outputs_.end()) {
    outputs_.push_back({file.meaning().metric, Output::Form::common, index});
    return;
  }
  const CounterFile& first = files_[holder->file];
  if (first.meaning().kind == Kind::part && file.meaning().kind == Kind::part) {
    *holder = {holder->metric, Output::Form::sum, holder->file, index};
  } else if (first.folder() == Folder::counters_ext) {
    // One of the two is right: the narrow one sticks, and firmware may not feed the wide one.
    *holder = {holder->metric, Output::Form::larger, holder->file, index};
  }
}

bool CounterSet::read(const sys::Directory& device, Reading& reading) {
  bool unchanged = true;
  for (const Listing& listing : listings_) {
    const auto directory = device.folder(listing.path);
    if (!directory || directory->stamp().optional() != listing.stamp) {
      unchanged = false;
      continue;
    }
    // In one burst, since the kernel answers a whole hw_counters folder from one query.
    for (CounterFile& file : files_) {
      if (file.folder() == listing.folder) file.read(*directory, reading);
    }
  }
  return unchanged;
}

void CounterSet::emit(const std::string& device, Batch& batch) const {
  for (const Output& output : outputs_) emit(output, device, batch);
  for (const CounterFile& file : files_) {
    if (file.error() == nullptr) continue;
    Error error = *file.error();
    error.message = fmt::format("{}: {}/{}", device, path_of(file.folder()), error.message);
    batch.report(std::move(error));
  }
}

void CounterSet::emit(const Output& output, const std::string& device, Batch& batch) const {
  const CounterFile& file = files_[output.file];
  const auto value = file.total();
  if (!value) return;

  switch (output.form) {
    case Output::Form::common:
      batch.add(*output.metric, {device, port_}, *value);
      if (file.saturated() || (file.meaning().saturates_at_bits > 0 && !is_usually_wide(file))) {
        batch.add(metric("fabric_rdma_counter_saturated"), {device, port_, file.name()},
                  file.saturated());
      }
      return;
    case Output::Form::sum:
    case Output::Form::larger:
      if (const auto partner = files_[*output.partner].total()) {
        const bool is_sum = output.form == Output::Form::sum;
        batch.add(*output.metric, {device, port_},
                  is_sum ? *value + *partner : std::max(*value, *partner));
      }
      return;
    case Output::Form::vendor:
      batch.add(*output.metric, {device, port_, file.name()}, *value);
      return;
    case Output::Form::node_exporter:
      batch.add(*output.metric, {device, port_},
                file.meaning().kind == Kind::milliseconds
                    ? Value(static_cast<double>(*value) / 1000)
                    : Value(*file.raw()));
      return;
  }
}

void CounterSet::report_survey(const std::string& device, Batch& batch) {
  for (const Error& error : unlisted_) batch.report(error.within(device));
  for (const Error& error : std::exchange(vanished_, {})) batch.report(error.within(device));
}

void CounterSet::list_metrics(std::vector<const Metric*>& metrics) const {
  for (const Output& output : outputs_) metrics.push_back(output.metric);
}

}  // namespace fabricscope::rdma
