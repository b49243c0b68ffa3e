// The commands, each in a file of its name, in the order of the help.
#pragma once

#include "cli/flags.hpp"

namespace fabricscope::cli {

Command run_command();
Command metrics_command();
Command status_command();
Command check_command();
Command top_command();
Command drops_command();
Command why_command();
Command snapshot_command();
Command diff_command();
Command probe_command();
Command topology_discover_command();
Command topology_import_command();
Command topology_export_command();
Command label_command();
Command decode_optics_command();
Command decode_sflow_command();
Command decode_snapshot_command();
Command manual_command();
Command completion_command();

inline constexpr Command (*kCommands[])() = {
    run_command,                //
    metrics_command,            //
    status_command,             //
    check_command,              //
    top_command,                //
    drops_command,              //
    why_command,                //
    snapshot_command,           //
    diff_command,               //
    probe_command,              //
    topology_discover_command,  //
    topology_import_command,    //
    topology_export_command,    //
    label_command,              //
    decode_optics_command,      //
    decode_sflow_command,       //
    decode_snapshot_command,    //
    manual_command,             //
    completion_command,         //
};

// The first word of the commands that have two.
struct Group {
  const char* name;
  const char* help;
};

inline constexpr Group kGroups[] = {
    {"topology", "Map the fabric, and tell a scheduler"},
    {"decode", "Explain a dump"},
};

}  // namespace fabricscope::cli
