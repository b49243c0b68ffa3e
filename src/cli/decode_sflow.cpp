#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/sflow_report.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct DecodeSflowFlags {
  Input file;
  bool json = false;
};

constexpr size_t kLargestCapture = 1 << 30;
constexpr size_t kUdpHeaderBytes = 8;

// Prints all that can be read, a datagram at a time, and then says what could not.
class Printer {
 public:
  explicit Printer(bool json) : json_(json) {}

  Result<void> print_file(packet::Bytes file) {
    const Result<void> read =
        capture::is_capture(file)
            ? capture::for_each_packet(file,
                                       [this](const auto& each) { return print_packet(each); })
            : print_bare(file);
    if (printed_ > 0 && json_) {
      TRY(sys::write_to_stdout(fmt::format("\n],\"other_packets\":{}}}\n", other_packets_)));
    } else if (printed_ > 0 && other_packets_ > 0) {
      TRY(sys::write_to_stdout(fmt::format("Packets that are not sFlow v5: {}\n", other_packets_)));
    }
    if (other_bytes_ > 0 && !json_) {
      TRY(sys::write_to_stdout(fmt::format("Bytes after the last datagram: {}\n", other_bytes_)));
    }
    TRY(read);
    if (printed_ == 0) {
      if (other_packets_ == 0) return failure(Cause::malformed, "the capture has no packet");
      return failure(Cause::malformed, "none of its {} packets is sFlow version 5", other_packets_);
    }
    if (damaged_ == 0) return {};
    const std::string more = damaged_ > 1 ? fmt::format(" (and {} more)", damaged_ - 1) : "";
    return Error{Cause::malformed, first_damage_ + more};
  }

 private:
  // netcat and socat write one datagram after another.
  Result<void> print_bare(packet::Bytes file) {
    sflow::Datagram datagram(file);
    if (!datagram.header()) return refusal(file, *datagram.defect());
    packet::Bytes rest;
    for (; datagram.header(); datagram = sflow::Datagram(rest)) {
      TRY(print(datagram, nullptr));
      rest = datagram.rest();
    }
    // No fault: a whole buffer may have been saved.
    other_bytes_ = rest.size();
    return {};
  }

  static Error refusal(packet::Bytes file, sflow::Defect defect) {
    if (file.empty()) return failure(Cause::malformed, "it is empty");
    if (file.size() > 1 && file[0] == 0x1F && file[1] == 0x8B) {
      return failure(Cause::malformed,
                     "it is compressed; try zcat FILE | fabricscope decode sflow -");
    }
    return failure(Cause::malformed, "it is neither pcap nor pcapng, and as a datagram {}",
                   explain(defect));
  }

  // Switches send to any port that they are told, so it is the header that tells sFlow.
  Result<void> print_packet(const capture::Packet& carrier) {
    const packet::Headers& headers = carrier.headers;
    const bool is_udp = headers.transport && headers.transport->udp_length > kUdpHeaderBytes;
    const size_t size = is_udp ? headers.transport->udp_length - kUdpHeaderBytes : 0;
    sflow::Datagram datagram(carrier.payload.first(std::min(size, carrier.payload.size())));
    if (!datagram.header()) {
      ++other_packets_;
      return {};
    }
    if (size <= carrier.payload.size()) return print(datagram, &carrier);
    return print(datagram, &carrier,
                 headers.ip->is_fragment ? "; it was sent in fragments, which are not joined"
                                         : "; capture whole packets, with tcpdump -s 0");
  }

  Result<void> print(sflow::Datagram& datagram, const capture::Packet* carrier,
                     std::string_view why_short = {}) {
    std::string report = sflow_report(datagram, carrier, json_);
    if (json_) report.insert(0, printed_ == 0 ? "{\"datagrams\":[\n" : ",\n");
    ++printed_;
    if (datagram.defect() && damaged_++ == 0) {
      const std::string place = carrier ? fmt::format("packet {}: ", carrier->number) : "";
      first_damage_ = fmt::format("{}{}{}", place, explain(*datagram.defect()), why_short);
    }
    return sys::write_to_stdout(report);
  }

  bool json_;
  uint64_t printed_ = 0;
  uint64_t other_packets_ = 0;
  uint64_t other_bytes_ = 0;
  uint64_t damaged_ = 0;
  std::string first_damage_;
};

Result<void> decode_sflow(const DecodeSflowFlags& flags) {
  const std::string file = TRY(flags.file.read(kLargestCapture));
  return Printer(flags.json)
      .print_file({reinterpret_cast<const uint8_t*>(file.data()), file.size()})
      .within(flags.file.title());
}

}  // namespace

Command decode_sflow_command() {
  const auto flags = std::make_shared<DecodeSflowFlags>();
  const Flags own{
      flags->file.operand("FILE", "Datagrams' bytes, a pcap or a pcapng"),
      json_flag(flags->json),
  };
  return {"decode sflow", "Show every field of sFlow datagrams", own,
          [flags] { return decode_sflow(*flags); }};
}

}  // namespace fabricscope::cli
