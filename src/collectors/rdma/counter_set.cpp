#include "collectors/rdma/counter_set.hpp"

#include <algorithm>

#include "collectors/rdma/metrics.hpp"
#include "collectors/rdma/node_exporter.hpp"

namespace fabricscope::rdma {
namespace {

// hfi1, the most generous driver, has about 1,000 for a device.
constexpr size_t kMostFiles = 4096;

using Place = std::pair<Folder, std::string_view>;

Place place_of(const CounterFile& file) {
  return {file.folder(), file.name()};
}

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
                        std::span<const std::string_view> taken) {
  for (const Folder folder : kFolders) {
    if (port_.empty() && folder != Folder::hw_counters) continue;
    auto listing = std::ranges::find(listings_, folder, &Listing::folder);
    const bool is_new = listing == listings_.end();
    if (is_new) listing = listings_.insert(listing, {folder, path_of(folder)});

    const Result<void> listed = list(device, *listing);
    listing->error = listed ? std::nullopt : std::optional(listed.error());
    if (listed) continue;
    if (is_new && listed.error().code == ENOENT) listings_.erase(listing);  // each is optional
    for (CounterFile& file : files_) {
      if (file.folder() == folder) file.lose();
    }
  }
  std::ranges::sort(files_, {}, place_of);
  plan(choice, taken);
  files_.shrink_to_fit();
  outputs_.shrink_to_fit();
}

bool CounterSet::survey_failed() const {
  return std::ranges::any_of(listings_, [](const Listing& listing) { return !!listing.error; });
}

Result<void> CounterSet::list(const sys::Directory& device, Listing& listing) {
  const sys::Directory directory = TRY(device.folder(listing.path));
  const sys::Directory::Stamp stamp = TRY(directory.stamp().within(listing.path));
  const auto entries = TRY(directory.list().within(listing.path));

  const auto is_here = [&](const CounterFile& file) { return file.folder() == listing.folder; };
  if (stamp.inode != listing.stamp.inode) std::erase_if(files_, is_here);
  if (std::exchange(listing.stamp, stamp) != stamp) {
    for (CounterFile& file : files_) {
      if (is_here(file)) file.lose();
    }
  }
  for (const auto& entry : entries) {
    const Place place{listing.folder, entry.name};
    if (std::ranges::find(files_, place, place_of) != files_.end()) continue;
    if (files_.size() == kMostFiles) {
      return failure(Cause::limit, "{}: more than {} files", listing.path, kMostFiles);
    }
    files_.emplace_back(listing.folder, entry.name);
  }
  return {};
}

// Half of a sum would pass for the whole.
bool CounterSet::is_whole(const CounterFile& file, const Choice& choice) const {
  return file.meaning().kind != Kind::part ||
         std::ranges::all_of(files_, [&](const CounterFile& other) {
           return other.meaning().kind != Kind::part ||
                  other.meaning().metric != file.meaning().metric ||
                  choice.counters.passes(other.name());
         });
}

void CounterSet::plan(const Choice& choice, std::span<const std::string_view> taken) {
  outputs_.clear();
  for (uint32_t index = 0; index < files_.size(); ++index) {
    const CounterFile& file = files_[index];
    const CounterName& meaning = file.meaning();
    if (!choice.counters.passes(file.name()) || std::ranges::count(taken, file.name()) > 0)
      continue;
    if (meaning.metric != nullptr) {
      if (is_whole(file, choice)) plan_common(index);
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

  for (uint32_t index = 0; index < files_.size(); ++index) {
    files_[index].set_wanted(std::ranges::any_of(outputs_, [&](const Output& output) {
      return output.file == index || output.partner == index;
    }));
  }
}

// Where two files mean the same, the first in kFolders has the metric and the other is not read.
void CounterSet::plan_common(uint32_t index) {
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
    if (listing.error) continue;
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
  for (const Listing& listing : listings_) {
    if (listing.error) batch.report(listing.error->within(device));
  }
  for (const CounterFile& file : files_) {
    if (file.error() == nullptr) continue;
    Error error = *file.error();
    error.message = fmt::format("{}: {}/{}", device, path_of(file.folder()), error.message);
    batch.report(std::move(error));
  }
}

std::optional<uint64_t> CounterSet::value_of(const Output& output) const {
  const auto value = files_[output.file].total();
  if (!value || !output.partner) return value;
  const auto partner = files_[*output.partner].total();
  if (!partner) return std::nullopt;
  return output.form == Output::Form::sum ? *value + *partner : std::max(*value, *partner);
}

std::optional<uint64_t> CounterSet::total(const Metric& metric) const {
  const auto output = std::ranges::find(outputs_, &metric, &Output::metric);
  return output == outputs_.end() ? std::nullopt : value_of(*output);
}

void CounterSet::emit(const Output& output, const std::string& device, Batch& batch) const {
  const CounterFile& file = files_[output.file];
  const auto value = value_of(output);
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
    case Output::Form::larger: batch.add(*output.metric, {device, port_}, *value); return;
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

}  // namespace fabricscope::rdma
