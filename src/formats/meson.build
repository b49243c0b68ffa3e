formats_uses = [core, json]
formats_library = static_library(
  'formats',
  'drop_reasons.cpp',
  'cabling/identity.cpp',
  'eeprom/cmis.cpp',
  'eeprom/cmis_paths.cpp',
  'eeprom/cmis_vdm.cpp',
  'eeprom/decode.cpp',
  'eeprom/dump.cpp',
  'eeprom/fields.cpp',
  'eeprom/memory.cpp',
  'eeprom/module.cpp',
  'eeprom/sff8024.cpp',
  'eeprom/sff8472.cpp',
  'eeprom/sff8636.cpp',
  'elf.cpp',
  'json_text.cpp',
  'mlxlink.cpp',
  'packet.cpp',
  dependencies: formats_uses,
  pic: false,
)
formats = declare_dependency(link_with: formats_library, dependencies: formats_uses)
