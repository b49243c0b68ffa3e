#include "formats/eeprom/sff8024.hpp"

#include <algorithm>

namespace fabricscope::eeprom {
namespace {

constexpr Compliance kCompliances[] = {
    {0x01, 4, "25G-AOC", "100G-AOC"},
    {0x02, 4, "25GBASE-SR", "100GBASE-SR4"},
    {0x03, 4, "25GBASE-LR", "100GBASE-LR4"},
    {0x04, 4, "25GBASE-ER", "100GBASE-ER4"},
    {0x06, 4, "", "100G-CWDM4"},
    {0x07, 4, "", "100G-PSM4"},
    {0x08, 4, "25G-ACC", "100G-ACC"},
    {0x0B, 4, "25GBASE-CR", "100GBASE-CR4"},
    {0x0C, 4, "25GBASE-CR", "50GBASE-CR2"},
    {0x0D, 4, "25GBASE-CR", "50GBASE-CR2"},
    {0x10, 4, "", "40GBASE-ER4"},
    {0x11, 4, "", "4x10GBASE-SR"},
    {0x12, 4, "", "40G-PSM4"},
    {0x16, 4, "10GBASE-T", ""},
    {0x17, 4, "", "100G-CLR4"},
    {0x18, 4, "25G-AOC", "100G-AOC"},
    {0x19, 4, "25G-ACC", "100G-ACC"},
    {0x1A, 2, "", "100G-DWDM2"},
    {0x1C, 4, "10GBASE-T", ""},
    {0x1D, 4, "5GBASE-T", ""},
    {0x1E, 4, "2.5GBASE-T", ""},
    {0x1F, 4, "", "40G-SWDM4"},
    {0x20, 4, "", "100G-SWDM4"},
    {0x21, 2, "", "100G-BiDi"},
    {0x25, 1, "100GBASE-DR", "100GBASE-DR"},
    {0x26, 1, "100GBASE-FR1", "100GBASE-FR1"},
    {0x27, 1, "100GBASE-LR1", "100GBASE-LR1"},
    {0x28, 1, "100GBASE-SR1", "100GBASE-SR1"},
    {0x29, 4, "100GBASE-SR1", "400GBASE-SR4"},
    {0x2A, 1, "100GBASE-FR1", "100GBASE-FR1"},
    {0x2B, 1, "100GBASE-LR1", "100GBASE-LR1"},
    {0x30, 4, "50G-ACC", "200G-ACC"},
    {0x31, 4, "50G-AOC", "200G-AOC"},
    {0x32, 4, "50G-ACC", "200G-ACC"},
    {0x33, 4, "50G-AOC", "200G-AOC"},
    {0x3F, 4, "100GBASE-CR1", "400GBASE-CR4"},
    {0x40, 4, "50GBASE-CR", "200GBASE-CR4"},
    {0x41, 4, "50GBASE-SR", "200GBASE-SR4"},
    {0x42, 4, "50GBASE-FR", "200GBASE-DR4"},
    {0x43, 4, "", "200GBASE-FR4"},
    {0x45, 4, "50GBASE-LR", ""},
    {0x46, 4, "", "200GBASE-LR4"},
    {0x47, 4, "", "400GBASE-DR4"},
    {0x48, 4, "", "400GBASE-FR4"},
    {0x49, 4, "", "400GBASE-LR4-6"},
};

struct Interface {
  uint8_t code = 0;
  std::string_view name;
};

constexpr Interface kHostInterfaces[] = {
    {0x05, "25GAUI"},       {0x0A, "50GAUI-1"},     {0x0B, "CAUI-4"},       {0x0C, "100GAUI-4"},
    {0x0D, "100GAUI-2"},    {0x0E, "200GAUI-8"},    {0x0F, "200GAUI-4"},    {0x11, "400GAUI-8"},
    {0x14, "25GBASE-CR"},   {0x15, "25GBASE-CR"},   {0x16, "25GBASE-CR"},   {0x17, "40GBASE-CR4"},
    {0x18, "50GBASE-CR"},   {0x1A, "100GBASE-CR4"}, {0x1B, "100GBASE-CR2"}, {0x1C, "200GBASE-CR4"},
    {0x1D, "400G-CR8"},     {0x2C, "IB-SDR"},       {0x2D, "IB-DDR"},       {0x2E, "IB-QDR"},
    {0x2F, "IB-FDR"},       {0x30, "IB-EDR"},       {0x31, "IB-HDR"},       {0x32, "IB-NDR"},
    {0x41, "CAUI-4"},       {0x42, "CAUI-4"},       {0x46, "100GBASE-CR1"}, {0x47, "200GBASE-CR2"},
    {0x48, "400GBASE-CR4"}, {0x49, "800G-CR8"},     {0x4B, "100GAUI-1"},    {0x4C, "100GAUI-1"},
    {0x4D, "200GAUI-2"},    {0x4E, "200GAUI-2"},    {0x4F, "400GAUI-4"},    {0x50, "400GAUI-4"},
    {0x51, "800GAUI-8"},    {0x52, "800GAUI-8"},
};

constexpr Interface kMultimodeInterfaces[] = {
    {0x02, "10GBASE-SR"},   {0x03, "25GBASE-SR"},   {0x04, "40GBASE-SR4"},
    {0x07, "50GBASE-SR"},   {0x09, "100GBASE-SR4"}, {0x0C, "100GBASE-SR2"},
    {0x0D, "100GBASE-SR1"}, {0x0E, "200GBASE-SR4"}, {0x10, "400GBASE-SR8"},
    {0x11, "400GBASE-SR4"}, {0x12, "800GBASE-SR8"}, {0x1A, "400GBASE-SR4.2"},
    {0x1B, "200GBASE-SR2"}, {0x1D, "100GBASE-VR1"}, {0x1E, "200GBASE-VR2"},
    {0x1F, "400GBASE-VR4"}, {0x20, "800GBASE-VR8"},
};

constexpr Interface kSingleModeInterfaces[] = {
    {0x04, "10GBASE-LR"},     {0x07, "25GBASE-LR"},     {0x09, "40GBASE-LR4"},
    {0x0B, "50GBASE-FR"},     {0x0C, "50GBASE-LR"},     {0x0D, "100GBASE-LR4"},
    {0x0E, "100GBASE-ER4"},   {0x0F, "100G-PSM4"},      {0x10, "100G-CWDM4"},
    {0x14, "100GBASE-DR"},    {0x15, "100GBASE-FR1"},   {0x16, "100GBASE-LR1"},
    {0x17, "200GBASE-DR4"},   {0x18, "200GBASE-FR4"},   {0x19, "200GBASE-LR4"},
    {0x1A, "400GBASE-FR8"},   {0x1B, "400GBASE-LR8"},   {0x1C, "400GBASE-DR4"},
    {0x1D, "400GBASE-FR4"},   {0x1E, "400G-LR4-10"},    {0x3E, "400ZR"},
    {0x3F, "400ZR"},          {0x43, "400GBASE-LR4-6"}, {0x46, "400ZR+"},
    {0x55, "400GBASE-DR4-2"}, {0x56, "800GBASE-DR8"},   {0x57, "800GBASE-DR8-2"},
    {0x68, "800ZR+"},         {0x6C, "800ZR"},          {0x73, "200GBASE-DR1"},
    {0x75, "400GBASE-DR2"},   {0x77, "800GBASE-DR4"},   {0x79, "800GBASE-FR4"},
    {0x7F, "1.6TBASE-DR8"},
};

template <class Row, size_t kRows>
Row row_of(const Row (&table)[kRows], uint8_t code) {
  const Row* found = std::ranges::find(table, code, &Row::code);
  return found == std::end(table) ? Row{} : *found;
}

}  // namespace

Compliance extended_compliance(uint8_t code) {
  return row_of(kCompliances, code);
}

std::string_view host_interface(uint8_t code) {
  return row_of(kHostInterfaces, code).name;
}

std::string_view multimode_interface(uint8_t code) {
  return row_of(kMultimodeInterfaces, code).name;
}

std::string_view single_mode_interface(uint8_t code) {
  return row_of(kSingleModeInterfaces, code).name;
}

}  // namespace fabricscope::eeprom
