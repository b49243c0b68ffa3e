#include "serve/negotiation.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "fabricscope/text.hpp"

namespace fabricscope::serve {
namespace {

// The weight that a header gives to `wanted`, as in RFC 9110 section 12.4.2.
double quality(std::string_view header, std::string_view wanted) {
  const std::string lower = lower_case(header);
  double best = 0;
  for (const std::string_view item : split(lower, ',')) {
    const auto parts = split(item, ';');
    if (parts.empty() || parts[0] != wanted) continue;
    double weight = 1;
    for (const std::string_view part : parts) {
      if (part.starts_with("q=")) weight = parse_real(part.substr(2)).value_or(0);
    }
    best = std::max(best, weight);
  }
  return best;
}

}  // namespace

Format preferred_format(std::string_view accept) {
  const double open_metrics = quality(accept, "application/openmetrics-text");
  return open_metrics > 0 && open_metrics >= quality(accept, "text/plain") ? Format::open_metrics
                                                                           : Format::prometheus;
}

bool accepts_gzip(std::string_view accept_encoding) {
  return quality(accept_encoding, "gzip") > 0;
}

// ISA-L packs a page as tightly as zlib's fastest level, in a twelfth of the time.
std::string gzip(std::string_view text) {
  struct Scratch {
    isal_zstream stream;
    std::array<uint8_t, ISAL_DEF_LVL1_SMALL> tables;
    std::array<char, 32 * 1024> chunk;
  };
  const auto scratch = std::make_unique_for_overwrite<Scratch>();
  isal_zstream& stream = scratch->stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.level = 1;
  stream.level_buf = scratch->tables.data();
  stream.level_buf_size = sizeof scratch->tables;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));  // only read
  stream.avail_in = static_cast<uint32_t>(text.size());
  stream.end_of_stream = 1;

  std::string packed;
  packed.reserve(text.size() / 8);
  do {
    stream.next_out = reinterpret_cast<uint8_t*>(scratch->chunk.data());
    stream.avail_out = sizeof scratch->chunk;
    if (isal_deflate(&stream) != COMP_OK) throw std::logic_error("ISA-L refused its parameters");
    packed.append(scratch->chunk.data(), scratch->chunk.size() - stream.avail_out);
  } while (stream.internal_state.state != ZSTATE_END);
  return packed;
}

}  // namespace fabricscope::serve
