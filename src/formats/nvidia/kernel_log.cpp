#include "formats/nvidia/kernel_log.hpp"

#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"

namespace fabricscope::nvidia {
namespace {

constexpr uint64_t kLevelsOfAFacility = 8;

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

// What comes before `end`, which is taken too. All of it if there is no such end.
std::string_view take(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(taken.size());
  skip(text, end);
  return taken;
}

// "PCI:0000:05:00): 79, ", where MIG adds " GPU-I:03" to the address.
std::optional<Event> take_numbered(Event::Kind kind, std::string_view& text) {
  std::string_view place = take(text, "): ");
  std::string address = pci_address(take(place, " "));
  const auto code = parse_count(take(text, ","));
  if (address.empty() || !code || *code > UINT32_MAX) return std::nullopt;
  text = trim(text);
  return Event{kind, std::move(address), static_cast<uint32_t>(*code)};
}

Action action_of(uint32_t code, std::string_view detail) {
  // "GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)"
  if (code == kRecoveryChanged) return action_asked_by(detail.substr(detail.rfind('(') + 1));
  const Action usual = explain_xid(code).action;
  const bool is_fatal = usual == Action::inspect && detail.find(" Fatal ") != detail.npos;
  return is_fatal ? Action::reset_gpu : usual;
}

std::optional<Event> xid_in(std::string_view text) {
  auto event = take_numbered(Event::Kind::xid, text);
  if (event) event->grade = name_of(action_of(event->code, text));
  return event;
}

// The lines that follow with the same number, "Severity ..." and "Data ...", are the same event.
std::optional<Event> sxid_in(std::string_view text) {
  auto event = take_numbered(Event::Kind::sxid, text);
  const std::string_view severity = take(text, ",");
  if (!event || (severity != "Fatal" && severity != "Non-fatal")) return std::nullopt;
  event->grade = severity == "Fatal" ? "fatal" : "nonfatal";
  return event;
}

std::optional<Event> name_in(std::string_view text) {
  std::string address = pci_address(take(text, ": "));
  if (address.empty() || !is_gpu_uuid(text)) return std::nullopt;
  return Event{.kind = Event::Kind::name, .address = std::move(address), .uuid = std::string(text)};
}

std::optional<Event> fall_in(std::string_view place, std::string_view rest) {
  std::string address = pci_address(place);
  if (address.empty() || rest.find("fallen off the bus") == rest.npos) return std::nullopt;
  return Event{Event::Kind::xid, std::move(address), kOffTheBus,
               name_of(explain_xid(kOffTheBus).action)};
}

}  // namespace

std::optional<LogRecord> decode_log_record(std::string_view line) {
  if (line.find(';') == line.npos) return std::nullopt;
  std::string_view header = take(line, ";");
  const auto priority = parse_count(take(header, ","));
  const auto sequence = parse_count(take(header, ","));
  const auto microseconds = parse_count(take(header, ","));
  if (!priority || !sequence || !microseconds) return std::nullopt;
  return LogRecord{*sequence, *microseconds, *priority < kLevelsOfAFacility, line};
}

std::optional<Event> decode_event(std::string_view message) {
  if (skip(message, "NVRM: Xid (")) return xid_in(message);
  if (skip(message, "NVRM: GPU at ")) return name_in(message);
  if (skip(message, "NVRM: GPU ")) {
    const std::string_view place = take(message, ": ");
    return fall_in(place, message);
  }
  // As the driver loads. The log escapes the newlines of this one.
  if (skip(message, "NVRM: The NVIDIA GPU ")) {
    return fall_in(message.substr(0, message.find_first_of("\\ ")), message);
  }
  if (skip(message, "nvidia-nvswitch") && parse_count(take(message, ": SXid ("))) {
    return sxid_in(message);
  }
  return std::nullopt;
}

}  // namespace fabricscope::nvidia
