#include "serve/negotiation.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>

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

// libdeflate, because zlib's fastest level takes several times as long as the rest of a scrape.
std::string gzip(std::string_view text) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  // Left uninitialised, nine tenths of this room is never touched.
  const size_t room = libdeflate_gzip_compress_bound(compressor.get(), text.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return {packed.get(),
          libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), packed.get(), room)};
}

}  // namespace fabricscope::serve
