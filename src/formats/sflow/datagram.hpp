// Decodes an sFlow version 5 datagram, a sample at a time and without allocating.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "formats/sflow/samples.hpp"
#include "formats/sflow/xdr.hpp"

namespace fabricscope::sflow {

// What can be wrong with a datagram. Each costs the least that it must.
enum class Defect {
  version,        // all of it
  header,         // all of it
  truncated,      // the rest of it
  sample_length,  // one sample
  record_length,  // one record
};

inline constexpr std::array kDefects = {Defect::version, Defect::header, Defect::truncated,
                                        Defect::sample_length, Defect::record_length};

std::string_view name_of(Defect defect);
std::string_view explain(Defect defect);

class Datagram {
 public:
  // The bytes must outlive it and its samples.
  explicit Datagram(packet::Bytes bytes);

  // Nothing if it is not sFlow version 5.
  const std::optional<Header>& header() const { return header_; }

  // The next sample that is whole and of a known kind, until the next call; then null.
  const AnySample* next();

  // These tell of what has been read so far.
  std::optional<Defect> defect() const { return defect_; }  // the first
  uint32_t unknown_samples() const { return unknown_samples_; }
  uint32_t unknown_records() const { return unknown_records_; }
  packet::Bytes rest() const { return rest_.rest(); }

 private:
  bool read_sample(uint32_t tag, Xdr& body);
  template <class Records>
  void read_records(Xdr& sample, Records& records);
  void note(Defect defect) { defect_ = defect_.value_or(defect); }

  Xdr rest_;
  std::optional<Header> header_;
  uint32_t samples_left_ = 0;
  AnySample sample_;
  std::optional<Defect> defect_;
  uint32_t unknown_samples_ = 0;
  uint32_t unknown_records_ = 0;
};

}  // namespace fabricscope::sflow
