#include "topology/map_lines.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "fabricscope/text.hpp"

namespace fabricscope::topology {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr size_t kMaxLineBytes = 1 << 20;
constexpr size_t kMaxTextBytes = 256 << 20;

class Splitter {
 public:
  explicit Splitter(const EachLine& each) : each_(each) {}

  Result<void> feed(std::string_view text) {
    total_ += text.size();
    if (total_ > kMaxTextBytes) return failure(Cause::limit, "is over {} bytes", kMaxTextBytes);
    for (size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      line_ += text.substr(0, end);
      TRY(end_line());
    }
    line_ += text;
    if (line_.size() <= kMaxLineBytes) return {};
    return failure(Cause::limit, "line {} is over {} bytes", number_ + 1, kMaxLineBytes);
  }

  Result<void> end_line() {
    ++number_;
    if (const std::string_view line = trim(line_); !line.empty()) {
      if (const auto taken = each_(line); !taken) {
        return taken.within(fmt::format("line {}", number_));
      }
    }
    line_.clear();
    return {};
  }

 private:
  const EachLine& each_;
  std::string line_;
  size_t number_ = 0;
  size_t total_ = 0;
};

Result<void> gunzip(std::string_view bytes, const NextBytes& next, Splitter& lines) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::array<char, 16384> text;
  for (; !bytes.empty(); bytes = TRY(next())) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(text.data());
      stream.avail_out = text.size();
      const int status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        return failure(Cause::malformed, "its gzip is damaged");
      }
      TRY(lines.feed({text.data(), text.size() - stream.avail_out}));
      if (status == Z_STREAM_END) return {};
    } while (stream.avail_out == 0);
  }
  return failure(Cause::malformed, "is cut off");
}

}  // namespace

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1F\x8B");
}

// zlib rather than ISA-L, as the size counts here and the speed does not.
std::string gzip(std::string_view text) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  return packed;
}

Result<void> for_each_line(const NextBytes& next, const EachLine& each) {
  Splitter lines(each);
  std::string_view bytes = TRY(next());
  if (is_gzip(bytes)) {
    TRY(gunzip(bytes, next, lines));
  } else {
    for (; !bytes.empty(); bytes = TRY(next())) TRY(lines.feed(bytes));
  }
  return lines.end_line();
}

}  // namespace fabricscope::topology
