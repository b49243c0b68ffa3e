// The two ends of tests/bench/sflow.py that Python is too slow for.
//
//   bench-sflow FILE SECONDS            decodes and sums, and prints samples a CPU second
//   bench-sflow FILE SECONDS PORT RATE  sends to the loopback; prints datagrams, samples and
//   seconds
//
// FILE holds datagrams with an IPv4 agent, each after its length as XDR has it. They are used round
// and round, with sequence numbers that go on.
#include <arpa/inet.h>

#include <cstring>
#include <ctime>
#include <map>
#include <thread>

#include "collectors/sflow/ledger.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"
#include "sys/fd.hpp"

namespace fabricscope {
namespace {

using std::chrono::steady_clock;

class Playlist {
 public:
  explicit Playlist(std::string file) : file_(std::move(file)) {
    auto* const start = reinterpret_cast<uint8_t*>(file_.data());
    for (sflow::Xdr rest({start, file_.size()});;) {
      const packet::Bytes bytes = rest.opaque();
      if (!rest) break;
      const sflow::Header header = sflow::Datagram(bytes).header().value();
      tracks_.push_back({{start + (bytes.data() - start), bytes.size()},
                         &sequences_[header.agent],
                         header.sample_count});
    }
  }

  packet::Bytes next() {
    const Track& track = tracks_[datagrams++ % tracks_.size()];
    const uint32_t sequence = htonl(++*track.sequence);
    std::memcpy(&track.bytes[16], &sequence, sizeof sequence);
    samples += track.samples;
    return track.bytes;
  }

  uint64_t datagrams = 0;
  uint64_t samples = 0;

 private:
  struct Track {
    std::span<uint8_t> bytes;
    uint32_t* sequence;
    uint32_t samples;
  };

  std::string file_;
  std::map<packet::Address, uint32_t> sequences_;
  std::vector<Track> tracks_;
};

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

// It makes a pass for each 250,000 datagrams: one default interval of 50,000 a second.
void sum(Playlist& playlist, double duration) {
  sflow::Ledger ledger{Settings()};
  Batch batch;
  const double start = cpu_seconds();
  while (cpu_seconds() - start < duration) {
    const Instant now = steady_clock::now();
    for (int each = 0; each < 250'000; ++each) ledger.take({}, playlist.next(), now, {});
    batch.clear();
    ledger.emit(now, batch);
  }
  fmt::print("{:.0f}\n", static_cast<double>(playlist.samples) / (cpu_seconds() - start));
}

Result<void> send(Playlist& playlist, double duration, uint16_t port, double rate) {
  const sys::Fd out = TRY(sys::Fd::adopt(socket(AF_INET, SOCK_DGRAM, 0)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(out.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return system_failure(errno, "connect");
  }
  const Instant start = steady_clock::now();
  for (double elapsed = 0; elapsed < duration; std::this_thread::sleep_for(200us)) {
    elapsed = std::min(seconds(steady_clock::now() - start), duration);
    while (static_cast<double>(playlist.datagrams) < elapsed * rate) {
      const packet::Bytes bytes = playlist.next();
      if (write(out.get(), bytes.data(), bytes.size()) < 0) return system_failure(errno, "send");
    }
  }
  fmt::print("{} {} {}\n", playlist.datagrams, playlist.samples,
             seconds(steady_clock::now() - start));
  return {};
}

Result<void> run(std::span<char*> words) {
  if (words.size() != 2 && words.size() != 4) return Error{Cause::malformed, "see sflow_load.cpp"};
  Playlist playlist(TRY(sys::read_file(words[0], 1 << 30)));
  const auto number = [&](size_t word) { return parse_real(words[word]).value(); };
  if (words.size() == 4)
    return send(playlist, number(1), static_cast<uint16_t>(number(2)), number(3));
  sum(playlist, number(1));
  return {};
}

}  // namespace
}  // namespace fabricscope

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  const auto outcome = fabricscope::run(std::span(words, count).subspan(1));
  if (!outcome) fmt::print(stderr, "{}\n", outcome.error().message);
  return outcome ? 0 : 1;
}
