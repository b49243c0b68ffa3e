#include "collectors/rdma/port_reader.hpp"

#include "collectors/rdma/metrics.hpp"
#include "collectors/rdma/node_exporter.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::rdma {
namespace {

Result<std::string> as_text(std::string_view text) {
  return std::string(text);
}

}  // namespace

Result<uint64_t> parse_state(std::string_view text) {
  if (const auto number = parse_count(text.substr(0, text.find(':')))) return *number;
  return failure(Cause::malformed, R"(holds "{:.40}", not a state)", text);
}

Result<Rate> parse_rate(std::string_view text) {
  const auto words = split(text, ' ');
  const auto gigabits =
      words.size() >= 2 && words[1] == "Gb/sec" ? parse_real(words[0]) : std::nullopt;
  if (!gigabits || *gigabits < 0) {
    return failure(Cause::malformed, R"(holds "{:.40}", not a rate)", text);
  }
  const std::string_view width = words.size() > 2 ? words[2].substr(1) : "";
  return Rate{*gigabits * 1e9 / 8, parse_count(width.substr(0, width.find('X')))};
}

template <class T>
void PortReader::read(Attribute<T>& attribute, const sys::Directory& device, std::string_view file,
                      Result<T> (*parse)(std::string_view), Reading& reading) {
  if (!attribute.backoff.due(reading.now)) return;
  ++reading.reads.attributes;
  const std::string path = fmt::format("ports/{}/{}", port_.number, file);
  const Result<std::string> text = device.text(path);
  const Result<T> value = text ? parse(*text).within(path) : text.error();
  attribute.value = value.optional();
  if (value) {
    attribute.backoff.succeeded();
  } else {
    attribute.backoff.failed(value.error(), reading.now, reading.interval);
  }
}

void PortReader::survey(const sys::Directory& device, Port port, Reading& reading) {
  port_ = std::move(port);
  addressing_.reset();
  read(link_layer_, device, "link_layer", as_text, reading);
  counters_.survey(device, reading.choice);
}

void PortReader::read_state(const sys::Directory& device, Reading& reading) {
  const std::optional<uint64_t> before = state_.value;
  read(state_, device, "state", parse_state, reading);
  if (state_.value && state_.value != before) {
    // What failed while the port was down, or the device in reset, may well work now.
    physical_state_.backoff.succeeded();
    rate_.backoff.succeeded();
    for (CounterFile& file : counters_.files()) file.retry_now();
    addressing_.reset();
  }
  read(physical_state_, device, "phys_state", parse_state, reading);
  read(rate_, device, "rate", parse_rate, reading);
}

void PortReader::read_addressing(const sys::Directory& device) {
  if (!addressing_) addressing_.emplace(device, port_, link_layer_.value.value_or(""));
}

void PortReader::emit(const std::string& device, const Choice& choice, Batch& batch) const {
  const Batch::Labels labels = {device, port_.number};
  std::optional<double> speed;
  if (rate_.value) speed = rate_.value->bytes_per_second;

  batch.add(metric("fabric_rdma_port_info"),
            {device, port_.number, port_.netdev, link_layer_.value.value_or("")}, 1);
  batch.add(metric("fabric_rdma_port_state"), labels, state_.value);
  batch.add(metric("fabric_rdma_port_physical_state"), labels, physical_state_.value);
  batch.add(metric("fabric_rdma_port_speed_bytes_per_second"), labels, speed);
  if (rate_.value) batch.add(metric("fabric_rdma_port_width_lanes"), labels, rate_.value->lanes);
  if (addressing_) addressing_->emit(device, port_.number, batch);
  if (choice.node_exporter) {
    batch.add(node_exporter::metric("node_infiniband_state_id"), labels, state_.value);
    batch.add(node_exporter::metric("node_infiniband_physical_state_id"), labels,
              physical_state_.value);
    batch.add(node_exporter::metric("node_infiniband_rate_bytes_per_second"), labels, speed);
  }
  counters_.emit(device, batch);

  for (const Backoff* backoff :
       {&link_layer_.backoff, &state_.backoff, &physical_state_.backoff, &rate_.backoff}) {
    if (backoff->error()) batch.report(backoff->error()->within(device));
  }
}

}  // namespace fabricscope::rdma
