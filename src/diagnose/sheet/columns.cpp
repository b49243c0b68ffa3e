// The headings that a sheet has beyond those of a list of links.
#include <algorithm>

#include "diagnose/sheet/records.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

// As cabling::heading_word() spells them.
constexpr std::pair<Column, std::string_view> kHeadings[] = {
    {kDevice, " rdmadevice rdmadev rdma ibdevice ibdev hca ca "},
    {kPciAddress, " pci pcie pciaddress pcieaddress pciaddr pcibus pcibusid busid businfo bdf "},
    {kSpeed,
     " speed linkspeed portspeed rate linkrate datarate bandwidth speedg speedgb speedgbps "
     "speedgbs "
     "speedgbits speedmbps speedmbs "},
    {kModule,
     " module modulepart modulepn modulemodel moduletype transceiver transceiverpart transceiverpn "
     "transceivermodel transceivertype optic optics opticpart opticpn optictype opticstype part "
     "partno pn cablepart cablepn "},
    {kModuleSerial,
     " moduleserial modulesn transceiverserial transceiversn opticserial opticsserial opticsn "
     "cableserial cablesn serial serialno sn "},
    {kModuleFirmware,
     " modulefirmware modulefw transceiverfirmware transceiverfw opticfirmware opticfw "
     "cablefirmware cablefw "},
    {kFirmware,
     " firmware fw firmwareversion fwversion fwver nicfirmware nicfw hcafirmware hcafw "
     "adapterfirmware adapterfw "},
    {kLabel, " label cablelabel cable cableid cableno cabletag cableref labelid "},
};

constexpr std::pair<cabling::Field, Column> kEnds[] = {
    {cabling::kHost, kNode},
    {cabling::kHostPort, kPort},
    {cabling::kSwitch, kSwitch},
    {cabling::kSwitchId, kSwitchId},
    {cabling::kSwitchPort, kSwitchPort},
    {cabling::kUpper, kPeer},
    {cabling::kUpperId, kPeerId},
    {cabling::kUpperPort, kPeerPort},
    {cabling::kNetwork, kNetwork},
};

std::optional<Column> column_named(const std::string& word) {
  const std::string spaced = fmt::format(" {} ", word);
  for (const auto& [column, words] : kHeadings) {
    if (words.find(spaced) != words.npos) return column;
  }
  return std::nullopt;
}

std::optional<Column> column_of(std::optional<cabling::Field> field) {
  const auto* const found =
      std::ranges::find(kEnds, field, [](auto end) { return std::optional(end.first); });
  return found == std::end(kEnds) ? std::nullopt : std::optional(found->second);
}

}  // namespace

Columns columns_of(const cabling::Cells& headings) {
  std::vector<std::string> words;
  for (const std::string_view heading : headings) words.push_back(cabling::heading_word(heading));
  const auto has = [&words](std::string_view word) { return std::ranges::count(words, word) > 0; };
  const bool has_netdev = has("netdev") || has("interface") || has("port") || has("hostport");
  const bool has_host = cabling::layout_of(headings).has(cabling::kHost);

  Columns columns;
  cabling::Cells ends = headings;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    std::optional<Column> own = column_named(word);
    // Beside a port, these name the adapter, and a "rail" is only a number.
    if (has_netdev && (word == "nic" || word == "adapter")) own = kDevice;
    if (has_netdev && word == "device") {
      if (has("host") || has("node") || has("server") || (has_host && has("switch"))) own = kDevice;
      ends[at] = "host";
    }
    // Beside a label, "Cable" says what kind it is.
    const bool is_spare =
        (word == "rail" && (has_netdev || has("nic") || has("device"))) ||
        (word == "cable" && (has("label") || has("cablelabel") || has("cableid")));
    if (own || is_spare) ends[at] = "";
    columns.push_back(is_spare ? std::nullopt : own);
  }
  const cabling::Layout layout = cabling::layout_of(ends);
  for (size_t at = 0; at < columns.size(); ++at) {
    if (!columns[at]) columns[at] = column_of(layout.fields[at]);
  }
  return columns;
}

std::optional<Columns> columns_without_headings(const cabling::Cells& cells) {
  const auto layout = cabling::layout_without_headings(cells);
  if (!layout) return std::nullopt;
  Columns columns;
  for (const auto field : layout->fields) columns.push_back(column_of(field));
  return columns;
}

}  // namespace fabricscope::diagnose::sheet
